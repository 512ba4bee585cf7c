"""Stock MediaPipe Hands and Holistic: the reference that other tools' landmarks match."""

import warnings
from typing import Any

import cv2
import numpy as np
from mediapipe.python.solutions.hands import Hands
from mediapipe.python.solutions.holistic import Holistic

from handspan.landmarks.mediapipe_results import from_mediapipe
from handspan.landmarks.points import Points, both_hands, is_present
from handspan.landmarks.tracker import Pixels, Tracker

warnings.filterwarnings("ignore", message="SymbolDatabase.GetPrototype")

# The palm detector misses a hand that fills the picture, so a miss is retried with these margins.
_MARGINS = (0.0, 0.25, 0.6)


class _Solution(Tracker):
    """Opens MediaPipe's graph for streams, or for stills, when it is first needed."""

    def __init__(self) -> None:
        self._graphs: dict[bool, Any] = {}

    def _open(self, still: bool) -> Any:
        raise NotImplementedError

    def track(self, pixels: Pixels, time: float) -> Points:
        return self._process(pixels, still=False)

    def find(self, pixels: Pixels) -> Points:
        return self._process(pixels, still=True)

    def _process(self, pixels: Pixels, still: bool) -> Points:
        if still not in self._graphs:
            self._graphs[still] = self._open(still)
        result = self._graphs[still].process(np.ascontiguousarray(pixels))
        return from_mediapipe(result, pixels.shape[1] / pixels.shape[0], scope=self.scope)

    def reset(self) -> None:
        while self._graphs:
            self._graphs.popitem()[1].close()


class HandTracker(_Solution):
    scope = "hands"

    def _open(self, still: bool) -> Any:
        return Hands(static_image_mode=still)

    def find(self, pixels: Pixels) -> Points:
        height = pixels.shape[0]
        for share in _MARGINS:
            margin = round(share * max(pixels.shape[:2]))
            padded = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
            points = super().find(padded)
            if is_present(both_hands(points)).any():
                points[:, :3] *= padded.shape[0] / height
                points[:, :2] -= margin / height
                break
        return points


class BodyTracker(_Solution):
    scope = "body"

    def _open(self, still: bool) -> Any:
        return Holistic(static_image_mode=still)
