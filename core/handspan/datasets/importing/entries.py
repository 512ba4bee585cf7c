"""What a format is told, and what it finds."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from handspan.datasets.importing.files import File
from handspan.datasets.store import Kind
from handspan.errors import HandspanError
from handspan.landmarks import DEFAULT_TRACKER, Landmarks


@dataclass(frozen=True)
class Options:
    format: str | None = None
    layout: str | None = None  # such as "{signer}/{sign}.*"
    label: str | None = None  # this and the signer replace what the files say
    signer: str | None = None
    default_label: str | None = None  # this and the default signer count only where the files say nothing
    default_signer: str | None = None
    language: str = "arabic"  # which of KArSL's labels
    aspect: float | None = None  # the pictures' width over height, where x and y are fractions of each
    keep_case: bool = False  # signs that differ only in letter case stay apart
    most_per_signer: int | None = None
    dry_run: bool = False
    update: bool = False  # give samples that are there already the sign and signer that they have now
    restore: bool = False  # add deleted samples again
    tracker: str = DEFAULT_TRACKER
    jobs: int | None = None
    ray_address: str | None = None

    def __post_init__(self) -> None:
        if self.language not in ("arabic", "english"):
            raise HandspanError("The language must be arabic or english.")
        if self.aspect is not None and not 0.1 <= self.aspect <= 10:
            raise HandspanError("The aspect must be the width over the height, from 0.1 to 10.")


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
                while chunk := content.read(2**20):
                    digest.update(chunk)
        return digest.hexdigest()[:20]


class Skipped(NamedTuple):
    source: str
    reason: str


Found = Iterable[Entry | Skipped]


class Refusal(HandspanError):
    """Nothing was stored. It has every file that failed, or the layouts to choose from."""

    def __init__(self, message: str, skipped: Sequence[Skipped] = (), layouts: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.skipped, self.layouts = skipped, layouts
