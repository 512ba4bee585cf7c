"""A clip's hands at evenly spaced moments of its sign."""

import numpy as np

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import raised_hands
from handspan.landmarks.points import HAND_POINTS, both_hands, is_present

_LONGEST_GAP_SECONDS = 0.4


def sampled_hands(sign: Landmarks, origin: np.ndarray, count: int) -> np.ndarray:
    """(count, 2, 21, 4): x, y and z from `origin`, and 1 while the hand is raised."""
    moments = sign.times[0] + np.linspace(0, 1, count) * (sign.times[-1] - sign.times[0])
    hands, raised = both_hands(sign.points)[..., :3], raised_hands(sign.points)
    if not raised.any():
        raised = is_present(hands)
    sampled = np.zeros((count, 2, HAND_POINTS, 4), np.float32)
    for side in (0, 1):
        if len(times := sign.times[raised[:, side]]):
            sampled[:, side] = _resampled(hands[raised[:, side], side] - [*origin, 0], times, moments)
    return sampled


def _resampled(hand: np.ndarray, times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(moments, 21, xyz and whether it is there). Short gaps are bridged, as when a fast hand blurs."""
    position = np.interp(moments, times, np.arange(len(times)))
    before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
    share = (position - before)[:, None, None]
    is_bridged = (before != after) & (times[after] - times[before] < _LONGEST_GAP_SECONDS)
    is_there = is_bridged | (np.minimum(abs(times[before] - moments), abs(times[after] - moments)) < 0.04)
    flags = np.broadcast_to(is_there[:, None, None], (len(moments), HAND_POINTS, 1))
    return np.concatenate([hand[before] * (1 - share) + hand[after] * share, flags], -1)
