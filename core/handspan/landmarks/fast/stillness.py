"""Whether something still looks as it did, which costs a thirtieth of reading it again."""

import cv2
import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.fast.regions import Region
from handspan.landmarks.tracker import Pixels

_CELLS, _SAMPLES_PER_CELL = 20, 4
_MOST_DRIFT_CELLS = 0.5


class Thumbnail:
    """Of an upright region, good until `expiry`. Once the drift of the whole is allowed for, none of its
    cells may change by `most_change` of its contrast."""

    def __init__(self, pixels: Pixels, region: Region, most_change: float, expiry: float) -> None:
        self._region, self._expiry = region, expiry
        self._cells = self._sampled(pixels)
        self._tolerance = most_change * float(np.ptp(self._cells))
        slopes = [cv2.Sobel(self._cells, -1, *axis, ksize=1, scale=0.5).ravel() for axis in ((1, 0), (0, 1))]
        self._slopes = np.array(slopes)
        self._solver = np.linalg.inv(self._slopes @ self._slopes.T + np.eye(2, dtype=np.float32)) @ self._slopes

    def drift(self, pixels: Pixels, time: float) -> complex | None:
        """How far it has moved, by one step of Lucas and Kanade's method, or None if it has changed otherwise."""
        if time > self._expiry:
            return None
        change = (self._cells - self._sampled(pixels)).ravel()
        shift = self._solver @ change
        drift = complex(*shift.tolist())
        if abs(drift) > _MOST_DRIFT_CELLS or np.abs(change - shift @ self._slopes).max() >= self._tolerance:
            return None
        return drift * self._region.side / _CELLS

    def _sampled(self, pixels: Pixels) -> NDArray[np.float32]:
        crop = np.empty((_CELLS * _SAMPLES_PER_CELL, _CELLS * _SAMPLES_PER_CELL, 3), np.uint8)
        self._region.crop(pixels, crop, cv2.BORDER_REPLICATE)
        grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
        return np.asarray(cv2.resize(grey, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA), np.float32)
