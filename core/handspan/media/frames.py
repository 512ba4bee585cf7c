from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handspan.errors import HandspanError

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB


class Frame(NamedTuple):
    time: float  # seconds since the first frame
    pixels: Pixels


class IncompleteVideo(HandspanError):
    """Raised after the last frame that could be read, so that a caller may choose to keep those."""

    @classmethod
    def cut(cls, seconds: float) -> "IncompleteVideo":
        return cls(f"The file ends early: the video is cut short after {seconds:.1f} seconds.")


def open_file(path: Path) -> BinaryIO:
    try:
        if path.is_dir():
            raise HandspanError("This is a folder, not a picture or a video.")
        if path.stat().st_size == 0:
            raise HandspanError("The file is empty.")
        return path.open("rb")
    except OSError as error:
        raise HandspanError(f"The file cannot be opened: {str(error.strerror).lower()}.") from error
