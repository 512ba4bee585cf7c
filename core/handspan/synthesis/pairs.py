"""The second hand of a two-handed alphabet: its pose in each still, and where it meets the first."""

from typing import NamedTuple

import numpy as np

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import WRIST
from handspan.synthesis.poses import Poses, poses_of, seen

_TOUCH = 0.08  # palm lengths: points about this much further apart than the nearest two still count as touching
_IDLE_GAP = (2, -0.5), (4.5, 4)  # from the first hand's wrist


class Partners(NamedTuple):
    """A row for each still. The first hand is the one on the left of the picture, which looks like a right hand."""

    poses: Poses  # of its mirror image
    contacts: np.ndarray  # (stills, 2 hands, 21): weights of the points at which they meet
    gaps: np.ndarray  # (stills, xy): from the first's contact to the second's
    is_idle: np.ndarray  # it has no part in the letter

    def shift(self, stills: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How far to move `second`, so that it meets `first` as in these stills."""
        return self.gaps[stills] - _apart(self.contacts[stills], first, second)


def partners_of(pairs: np.ndarray, paired: np.ndarray, idle: Poses, random: np.random.Generator) -> Partners:
    """`pairs` is (pairs, 2, 21, xyz), and `paired` says which stills they are. Any other has its hand from `idle`."""
    count = len(idle.bones)
    contacts, gaps = np.zeros((count, 2, HAND_POINTS), np.float32), random.uniform(*_IDLE_GAP, (count, 2))
    contacts[..., WRIST] = 1
    idle.bones[paired], idle.turns[paired] = poses_of(pairs[:, 1], is_left=True)
    first = seen(poses_of(pairs[:, 0], is_left=False))
    points = pairs[..., :2] * (_extent(first) / (_extent(pairs[:, 0]) + 1e-9))[:, None, None, None]
    distances = np.linalg.norm(points[:, 0, :, None] - points[:, 1, None], axis=-1)
    touching = np.exp((distances.min((1, 2), keepdims=True) - distances) / _TOUCH)
    contacts[paired] = np.stack([touching.sum(2), touching.sum(1)], 1) / touching.sum((1, 2), keepdims=True)
    gaps[paired] = _apart(contacts[paired], points[:, 0], points[:, 1])
    return Partners(idle, contacts, gaps, ~np.isin(np.arange(count), paired))


def _apart(contacts: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(contacts[..., 1:, :] @ second[..., :2] - contacts[..., :1, :] @ first[..., :2])[..., 0, :]


def _extent(hands: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(hands[..., :2] - hands[:, :1, :2], axis=(1, 2)))
