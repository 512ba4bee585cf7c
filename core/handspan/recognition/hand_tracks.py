"""Hands followed from frame to frame by where they are, since a tracker's left and right cannot be relied on."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from handspan.landmarks import Points
from handspan.landmarks.activity import hand_size
from handspan.landmarks.points import CHANNELS, HAND_POINTS
from handspan.landmarks.resampling import BRIDGED_SECONDS, resampled

_LOWER = 0.4  # hand sizes below the signing hand
_FURTHEST = 2.0  # hand sizes: a hand that was seen further off than this may as well be a new one


class Track:
    """The sightings of one hand that have not been read yet, and the one before them."""

    def __init__(self) -> None:
        self._sightings: deque[tuple[float, Points]] = deque()

    @property
    def seen_at(self) -> float:
        return self._sightings[-1][0] if self._sightings else -math.inf

    def latest(self, time: float) -> Points | None:
        """Unless it has been lost for more than a moment."""
        return self._sightings[-1][1] if time - self.seen_at < BRIDGED_SECONDS else None

    def add(self, time: float, hand: Points) -> None:
        if time > self.seen_at:
            self._sightings.append((time, hand))

    def read(self, moments: np.ndarray) -> np.ndarray:
        """(moments, 21, xy). No earlier moment than the last of them can be read afterwards."""
        hands = np.array([hand for _, hand in self._sightings]).reshape(-1, HAND_POINTS, CHANNELS)
        steps = resampled(hands[..., :2], np.array([time for time, _ in self._sightings]), moments)
        while len(self._sightings) > 1 and self._sightings[1][0] <= moments[-1]:
            self._sightings.popleft()
        return steps


def add_to_nearest(tracks: Sequence[Track], hands: Points, time: float) -> None:
    """Each of `hands` goes on with the track that makes them move least."""

    def moved(track: Track, hand: Points) -> float:
        last, furthest = track.latest(time), _FURTHEST * float(hand_size(hand))
        return furthest if last is None else min(float(apart(hand, last)), 0.99 * furthest)

    chosen = min(permutations(tracks, len(hands)), key=lambda order: sum(map(moved, order, hands)))
    for track, hand in zip(chosen, hands, strict=True):
        track.add(time, hand)


def is_the_other(hand: Points, other: Points, signing: Points) -> bool:
    """Whether the only hand in view is the idle one, from where that and the signing one last were."""
    is_lower = (hand - signing)[:, 1].mean() > _LOWER * hand_size(signing)
    return bool(is_lower and apart(hand, other) < apart(hand, signing))


def apart(hands: Points, hand: Points) -> Points:
    return np.asarray(np.linalg.norm(hands[..., :2] - hand[:, :2], axis=-1).mean(-1))
