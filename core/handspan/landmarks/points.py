"""The one landmark layout.

A frame is an array of (points, 4): x, y, z and visibility, all NaN where a point is missing. x, y and z are in
picture heights, with y down, so that both axes have the same unit. Left and right are the signer's own, if the
picture is not mirrored. Visibility is the pose network's estimate, and 1 for hands and face.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]
Scope = Literal["hands", "body"]

CHANNELS = 4
HAND_POINTS = 21

LEFT_HAND = slice(0, 21)
RIGHT_HAND = slice(21, 42)
HANDS = slice(0, 42)
POSE = slice(42, 75)  # MediaPipe's 33
FACE = slice(75, 203)  # the face mesh's 128 contour points, in the order of FACE_MESH_INDICES
POINT_COUNTS: dict[Scope, int] = {"hands": HANDS.stop, "body": FACE.stop}


def no_points(scope: Scope) -> Points:
    return np.full((POINT_COUNTS[scope], CHANNELS), np.nan, np.float32)


def is_present(group: Points) -> NDArray[np.bool_]:
    """(..., points, channels) -> (...): a group is found whole or not at all."""
    return np.asarray(~np.isnan(group[..., 0, 0]))


def both_hands(points: Points) -> Points:
    """(..., points, channels) -> (..., 2, 21, channels), left first."""
    return points[..., HANDS, :].reshape(*points.shape[:-2], 2, HAND_POINTS, points.shape[-1])


@dataclass(frozen=True)
class Landmarks:
    """A still (one frame) or a clip."""

    points: Points  # (frames, 42 or 203, 4)
    times: NDArray[np.float32]  # (frames,), seconds

    @classmethod
    def from_still(cls, points: Points) -> "Landmarks":
        return cls(points[None], np.zeros(1, np.float32))

    @classmethod
    def from_hand(cls, hand: NDArray[np.floating]) -> "Landmarks":
        """A still from one hand's (21, 2) or (21, 3) points. Which hand it is does not matter."""
        points = no_points("hands")
        points[RIGHT_HAND] = (0, 0, 0, 1)
        points[RIGHT_HAND, : hand.shape[1]] = hand
        return cls.from_still(points)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, frames: slice | NDArray[np.integer] | NDArray[np.bool_]) -> "Landmarks":
        return Landmarks(self.points[frames], self.times[frames])

    @property
    def scope(self) -> Scope:
        return "hands" if self.points.shape[1] == POINT_COUNTS["hands"] else "body"

    @property
    def left_hand(self) -> Points:
        return self.points[:, LEFT_HAND]

    @property
    def right_hand(self) -> Points:
        return self.points[:, RIGHT_HAND]

    @property
    def pose(self) -> Points:
        return self.points[:, POSE]

    @property
    def face(self) -> Points:
        return self.points[:, FACE]

    @property
    def has_hand(self) -> NDArray[np.bool_]:
        """Per frame, whether either hand was found."""
        return is_present(self.left_hand) | is_present(self.right_hand)
