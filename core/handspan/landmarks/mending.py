"""Mending a clip's tracking slips, which only show with the frames on both sides at hand."""

import numpy as np

from handspan.landmarks.activity import hand_size, palms, raised_hands, raised_wrists
from handspan.landmarks.points import Landmarks, both_hands, is_present
from handspan.landmarks.skeleton import WRISTS

# A hand seen for less than this share of the other's time, and only where the other should be, is that other.
_FLEETING_SHARE = 0.35
_LONGEST_LOSS_SECONDS = 0.8


def mended(landmarks: Landmarks) -> Landmarks:
    clip = Landmarks(landmarks.points.copy(), landmarks.times)
    _merge_double(clip)
    _follow_wrists(clip)
    return clip


def _merge_double(clip: Landmarks) -> None:
    """For a few frames, a hand may be found twice, or taken for the other."""
    hands, raised = both_hands(clip.points), raised_hands(clip.points)
    weak, strong = np.argsort(raised.sum(0))
    if not 0 < raised[:, weak].sum() < _FLEETING_SHARE * raised[:, strong].sum():
        return
    centres, seen = palms(clip.points), raised[:, strong]
    expected = np.stack([np.interp(clip.times, clip.times[seen], axis) for axis in centres[seen, strong].T], -1)
    is_double = np.linalg.norm(centres[:, weak] - expected, axis=-1) < 0.6 * np.median(hand_size(hands[seen, strong]))
    is_swapped = is_double & ~is_present(hands[:, strong])
    hands[is_swapped, strong] = hands[is_swapped, weak]
    hands[is_double, weak] = np.nan


def _follow_wrists(clip: Landmarks) -> None:
    """A hand that is lost while its arm stays up keeps its nearest shape, and moves with the pose's wrist."""
    hands, is_up = both_hands(clip.points), raised_wrists(clip.points)
    for side, wrist in enumerate(WRISTS):
        found = np.flatnonzero(is_present(hands[:, side]) & is_up[:, side])
        lost = np.flatnonzero(~is_present(hands[:, side]) & is_up[:, side])
        if len(found) and len(lost):
            apart = np.abs(clip.times[lost, None] - clip.times[found])
            lost, nearest = (frames[apart.min(1) < _LONGEST_LOSS_SECONDS] for frames in (lost, found[apart.argmin(1)]))
            hands[lost, side] = hands[nearest, side]
            hands[lost, side, :, :2] += (clip.pose[lost, wrist, :2] - clip.pose[nearest, wrist, :2])[:, None]
