from collections import deque

import cv2
import numpy as np

from handspan.media.frames import Pixels

_THUMBNAIL = (64, 48)
_CHANGED_LEVELS = 16
# A cut changes at least this share of the picture, and this many times more than the frames just before it did.
_LEAST_SHARE, _LEAST_JUMP = 0.06, 3
_RECENT_SECONDS = 0.2
_LONGEST_STEP_SECONDS = 0.15  # after dropped frames, any movement would look like a cut


class CutFinder:
    """Notices where an edited video jumps to another shot."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray] | None = None
        self._recent: deque[tuple[float, float]] = deque()

    def is_cut(self, pixels: Pixels, time: float) -> bool:
        step = max(1, len(pixels) // (3 * _THUMBNAIL[1]))
        thumbnail = cv2.resize(pixels[::step, ::step], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, (time, thumbnail)
        if last is None:
            return False
        share = float((cv2.absdiff(thumbnail, last[1]).max(-1) > _CHANGED_LEVELS).mean())
        while len(self._recent) > 2 and time - self._recent[0][0] > _RECENT_SECONDS:
            self._recent.popleft()
        usual = max((earlier for _, earlier in self._recent), default=1.0)
        self._recent.append((time, share))
        return time - last[0] <= _LONGEST_STEP_SECONDS and share > max(_LEAST_SHARE, _LEAST_JUMP * usual)
