"""Hands on a steady clock, so that what reads them is the same at any frame rate."""

import numpy as np

from handspan.landmarks.activity import hand_size, palms
from handspan.landmarks.points import HAND_POINTS, Landmarks, both_hands, is_present

# A hand that is lost for no longer than this is taken to have moved straight on.
BRIDGED_SECONDS = 0.35
_NEAR_SECONDS = 0.025


def resampled(hands: np.ndarray, times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Sightings of a hand, (sightings, 21, channels), as it was at these moments: all zero if it was out of view."""
    if not len(times):
        return np.zeros((len(moments), HAND_POINTS, hands.shape[-1]), np.float32)
    after = np.searchsorted(times, moments)
    before, after = np.maximum(after - 1, 0), np.minimum(after, len(times) - 1)
    since, until = np.abs(moments - times[before]), np.abs(times[after] - moments)
    is_bridged = (before != after) & (since + until <= BRIDGED_SECONDS)
    share = np.where(is_bridged, since / (since + until + 1e-9), until < since)[:, None, None]
    is_seen = is_bridged | (np.minimum(since, until) <= _NEAR_SECONDS)
    return ((hands[before] + share * (hands[after] - hands[before])) * is_seen[:, None, None]).astype(np.float32)


def spelling_hands(clip: Landmarks, rate: float, count: int) -> np.ndarray:
    """(steps, count, 21, xyz), `rate` times a second: both hands, or the one that is raised for more of the clip."""
    tracks = both_hands(clip.points)[..., :3].swapaxes(0, 1) if count == 2 else [_raised_hand(clip)]
    moments = np.arange(clip.times[0], clip.times[-1] + _NEAR_SECONDS, 1 / rate)
    return np.stack([resampled(hand[is_present(hand)], clip.times[is_present(hand)], moments) for hand in tracks], 1)


def _raised_hand(clip: Landmarks) -> np.ndarray:
    hands, heights = both_hands(clip.points)[..., :3], palms(clip.points)[..., 1]
    if not (is_there := is_present(hands)).any():
        return hands[:, 0]
    size, top = np.median(hand_size(hands[is_there])), np.quantile(heights[is_there], 0.1)
    is_raised = heights < top + size
    side = int(is_raised.sum(0).argmax())
    # A tracker may call it the other hand for a while.
    return hands[np.arange(len(clip)), np.where(~is_there[:, side] & is_raised[:, 1 - side], 1 - side, side)]
