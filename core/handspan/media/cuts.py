from collections import deque
from typing import Literal

import cv2
import numpy as np

from handspan.media.frames import Pixels

_THUMBNAIL = (64, 48)
_CHANGED_LEVELS = 16
# A cut changes at least this share of the picture, and this many times more than the frames just before it did.
_LEAST_SHARE, _LEAST_JUMP = 0.06, 3
# The frame after it changes this many times less. A movement may begin as suddenly, but it goes on.
_LEAST_FALL = 2
_RECENT_SECONDS = 0.2
_LONGEST_STEP_SECONDS = 0.15  # after dropped frames, any movement would look like a cut


class CutFinder:
    """Notices where an edited video jumps to another shot."""

    def __init__(self) -> None:
        self._last: tuple[float, np.ndarray] | None = None
        self._recent: deque[tuple[float, float]] = deque()
        self._jump = 0.0  # the share that the last frame changed, if it may have been a cut

    def see(self, pixels: Pixels, time: float) -> Literal["same shot", "jump", "new shot"]:
        """Whether a jump was a cut shows only with the next frame."""
        step = max(1, len(pixels) // (3 * _THUMBNAIL[1]))
        thumbnail = cv2.resize(pixels[::step, ::step], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        last, self._last = self._last, (time, thumbnail)
        if last is None:
            return "same shot"
        share = float((cv2.absdiff(thumbnail, last[1]).max(-1) > _CHANGED_LEVELS).mean())
        while len(self._recent) > 2 and time - self._recent[0][0] > _RECENT_SECONDS:
            self._recent.popleft()
        usual = max((earlier for _, earlier in self._recent), default=1.0)
        self._recent.append((time, share))
        jump, self._jump = self._jump, 0
        if jump > _LEAST_FALL * share:
            return "new shot"
        if time - last[0] <= _LONGEST_STEP_SECONDS and share > max(_LEAST_SHARE, _LEAST_JUMP * usual):
            self._jump = share
        return "jump" if self._jump else "same shot"
