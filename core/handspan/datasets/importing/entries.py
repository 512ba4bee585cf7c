"""What a format finds."""

import hashlib
from dataclasses import dataclass

from handspan.datasets.importing.files import File
from handspan.datasets.store import Kind
from handspan.landmarks import Landmarks


@dataclass(slots=True)
class Entry:
    """One sample to be: a picture, a clip, a folder of frames, or a table's row. Most fields are a `Sample`'s."""

    source: str
    label: str = ""
    files: tuple[File, ...] = ()
    signer: str = ""
    part: str = ""
    take: str = ""
    variant: str = ""
    is_spelled: bool = False
    aspect: float | None = None
    span: tuple[int, int | None] = (0, None)  # which frames of a video
    sequence: str = ""  # which clip of a file that holds many
    is_frame_folder: bool = False
    is_listed: bool = False  # by an index
    landmarks: Landmarks | None = None  # if they need no tracking
    key: str = ""
    old_key: str = ""  # what format 1 called it, if that differs

    @property
    def kind(self) -> Kind:
        if self.landmarks is not None:
            return "still" if self.landmarks.scope == "hands" else "clip"
        return "still" if not self.is_frame_folder and self.files[0].is_still else "clip"

    def digest(self, salt: str = "") -> str:
        digest = hashlib.sha256((repr(self.span) + salt).encode())
        if self.landmarks is not None:
            digest.update(self.landmarks.points.tobytes())
        for file in self.files:
            with file.open() as content:
                hashlib.file_digest(content, lambda: digest)  # type: ignore[call-overload]
        return digest.hexdigest()[:20]
