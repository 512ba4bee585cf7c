"""Pictures and videos as upright RGB frames. The content decides which a file is, never its name."""

from pathlib import Path

from handspan.media.frames import Frame, IncompleteVideo, Pixels
from handspan.media.pictures import has_picture_format, is_picture, picture_bytes, read_picture
from handspan.media.video import read_video, stated_duration, video_bytes

__all__ = [
    "Frame",
    "IncompleteVideo",
    "Pixels",
    "decoding_bytes",
    "is_picture",
    "read_picture",
    "read_video",
    "stated_duration",
]


def decoding_bytes(path: Path) -> int:
    """The most memory that reading this file should take, from its header. One that is too large is refused."""
    return picture_bytes(path) if has_picture_format(path) else video_bytes(path)
