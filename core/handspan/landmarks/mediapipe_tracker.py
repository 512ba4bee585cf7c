"""Stock MediaPipe Hands and Holistic: the reference that other tools' landmarks match."""

import warnings
from typing import Any

import cv2
import numpy as np
from mediapipe.python.solutions.hands import Hands
from mediapipe.python.solutions.holistic import Holistic

from handspan.landmarks.points import FACE, LEFT_HAND, POSE, RIGHT_HAND, Points, both_hands, is_present, no_points
from handspan.landmarks.skeleton import FACE_MESH_INDICES
from handspan.landmarks.tracker import Pixels, Tracker

warnings.filterwarnings("ignore", message="SymbolDatabase.GetPrototype")

# The palm detector misses a hand that fills the picture, so a miss is retried with these margins.
_MARGINS = (0.0, 0.25, 0.6)


def _in_heights(found: Any, pixels: Pixels, *, visibility: bool = False) -> Points:
    aspect = pixels.shape[1] / pixels.shape[0]
    rows = [(p.x * aspect, p.y, p.z * aspect, p.visibility if visibility else 1) for p in found]
    return np.array(rows, np.float32)


class _Solution(Tracker):
    """Opens MediaPipe's graph for streams, or for stills, when it is first needed."""

    def __init__(self) -> None:
        self._graphs: dict[bool, Any] = {}

    def _open(self, still: bool) -> Any:
        raise NotImplementedError

    def _process(self, pixels: Pixels, still: bool) -> Any:
        if still not in self._graphs:
            self._graphs[still] = self._open(still)
        return self._graphs[still].process(np.ascontiguousarray(pixels))

    def reset(self) -> None:
        while self._graphs:
            self._graphs.popitem()[1].close()


class HandTracker(_Solution):
    scope = "hands"

    def _open(self, still: bool) -> Any:
        return Hands(static_image_mode=still)

    def track(self, pixels: Pixels, time: float) -> Points:
        return self._hands(pixels, still=False)

    def find(self, pixels: Pixels) -> Points:
        height = pixels.shape[0]
        for share in _MARGINS:
            margin = round(share * max(pixels.shape[:2]))
            padded = cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
            points = self._hands(padded, still=True)
            if is_present(both_hands(points)).any():
                points[:, :3] *= padded.shape[0] / height
                points[:, :2] -= margin / height
                break
        return points

    def _hands(self, pixels: Pixels, still: bool) -> Points:
        result = self._process(pixels, still)
        points = no_points("hands")
        for hand, side in zip(result.multi_hand_landmarks or [], result.multi_handedness or [], strict=True):
            # Hands names them for a mirrored picture, and may give two hands the same name.
            named_left = side.classification[0].label == "Left"
            slots = (RIGHT_HAND, LEFT_HAND) if named_left else (LEFT_HAND, RIGHT_HAND)
            free = next((slot for slot in slots if not is_present(points[slot])), None)
            if free:
                points[free] = _in_heights(hand.landmark, pixels)
        return points


class BodyTracker(_Solution):
    scope = "body"

    def _open(self, still: bool) -> Any:
        return Holistic(static_image_mode=still)

    def track(self, pixels: Pixels, time: float) -> Points:
        return self._body(pixels, still=False)

    def find(self, pixels: Pixels) -> Points:
        return self._body(pixels, still=True)

    def _body(self, pixels: Pixels, still: bool) -> Points:
        result = self._process(pixels, still)
        points = no_points("body")
        for group, hand in ((LEFT_HAND, result.left_hand_landmarks), (RIGHT_HAND, result.right_hand_landmarks)):
            if hand:
                points[group] = _in_heights(hand.landmark, pixels)
        if result.pose_landmarks:
            points[POSE] = _in_heights(result.pose_landmarks.landmark, pixels, visibility=True)
        if result.face_landmarks:
            mesh = result.face_landmarks.landmark
            points[FACE] = _in_heights((mesh[index] for index in FACE_MESH_INDICES), pixels)
        return points
