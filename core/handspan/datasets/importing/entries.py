"""What a layout finds in a source."""

from dataclasses import dataclass
from typing import NamedTuple

from handspan.datasets.importing.files import File
from handspan.datasets.store import Kind
from handspan.landmarks import Landmarks

PICTURES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".bmp", ".tif", ".tiff"}
VIDEOS = {".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".gif", ".mts", ".ogv", ".flv", ".wmv", ".3gp"}
TRACKED_CLIPS = {".parquet", ".pose"}
MEDIA = PICTURES | VIDEOS | TRACKED_CLIPS

_PARTS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing"),
}


def part_named(name: str) -> str:
    """The part of a dataset's own split that `name` stands for, if any."""
    return next((part for part, names in _PARTS.items() if name.strip().lower() in names), "")


@dataclass(frozen=True, slots=True)
class Entry:
    """One sample to be: a picture, a clip, a folder of frames, or a table's row."""

    source: str
    label: str
    files: tuple[File, ...] = ()
    signer: str = ""
    part: str = ""
    take: str = ""
    span: tuple[int, int | None] = (0, None)  # which frames of a video
    is_frame_folder: bool = False
    landmarks: Landmarks | None = None  # if they need no tracking
    sequence: str = ""  # which clip of a file that holds many
    variant: str = ""
    is_spelled: bool = False

    @property
    def kind(self) -> Kind:
        if self.landmarks is not None:
            return "still" if self.landmarks.scope == "hands" else "clip"
        return "still" if self.files[0].suffix in PICTURES and not self.is_frame_folder else "clip"


class Skipped(NamedTuple):
    source: str
    reason: str
