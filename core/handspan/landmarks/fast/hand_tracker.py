import math
from dataclasses import dataclass

from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.hand import PRESENT, Hand
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.stills import find_hands
from handspan.landmarks.points import LEFT_HAND, RIGHT_HAND, Points, no_points
from handspan.landmarks.tracker import Pixels, Tracker

# Seconds between palm searches, with no hand in view and with one. A search costs as much as two hands.
_SEARCH_INTERVALS = (0.09, 0.6, math.inf)
# For this long after a hand is lost, or its rough shape is seen, it is searched for in every frame.
_ALERT_SECONDS = 0.09
# A hand that is being followed is given the benefit of the doubt, as when it blurs.
_STILL_PRESENT = 0.3
# The landmark network will follow a fold in a shirt once it has been shown one. So a new hand is on trial until the
# palm detector has seen it this many times more than it has missed it, and is dropped at as many the other way.
_TRIAL = 3


@dataclass
class _Track:
    hand: Hand
    sightings: int = 0


class HandTracker(Tracker):
    scope = "hands"

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._tracks: list[_Track] = []
        self._searched_at = self._alerted_at = -math.inf
        self._empty_searches = 0

    def find(self, pixels: Pixels) -> Points:
        return _arranged(find_hands(pixels), len(pixels))

    def track(self, pixels: Pixels, time: float) -> Points:
        before, self._tracks = self._tracks, []
        for track in before:
            hand = Hand.read(pixels, track.hand.region)
            hand.leftness = 0.7 * track.hand.leftness + 0.3 * hand.leftness
            self._keep(_Track(hand, track.sightings), _STILL_PRESENT)
        if len(self._tracks) < len(before):
            self._alerted_at = time
        is_alert = len(self._tracks) < 2 and time - self._alerted_at < _ALERT_SECONDS
        is_due = time - self._searched_at >= _SEARCH_INTERVALS[len(self._tracks)]
        if is_due or is_alert or any(track.sightings < _TRIAL for track in self._tracks):
            self._search(pixels, time)
        return _arranged([track.hand for track in self._tracks], len(pixels))

    def _search(self, pixels: Pixels, time: float) -> None:
        self._searched_at = time
        self._empty_searches += not self._tracks
        # Now and then step back, for a hand so close that it fills the picture.
        is_close = any(track.hand.region.side > len(pixels) for track in self._tracks)
        steps_back = is_close or (not self._tracks and self._empty_searches % 3 == 2)
        palms = list(find_palms(pixels, Region.whole(pixels, 1.8 if steps_back else 1), 0.3))[:3]
        for track in self._tracks:
            if track.sightings < _TRIAL:
                track.sightings += 1 if any(palm.is_near(track.hand.region, 0.2) for palm in palms) else -1
        self._tracks = [track for track in self._tracks if track.sightings > -_TRIAL]
        for palm in palms:
            if len(self._tracks) < 2 and not any(palm.is_near(track.hand.region, 0.2) for track in self._tracks):
                hand = Hand.read(pixels, palm)
                if hand.presence > PRESENT:
                    self._alerted_at = time  # the other hand often follows
                    self._keep(_Track(Hand.read(pixels, hand.region)), PRESENT)

    def _keep(self, track: _Track, least: float) -> None:
        if track.hand.presence > least and not any(track.hand.is_same(other.hand) for other in self._tracks):
            self._tracks.append(track)


def _arranged(hands: list[Hand], height: int) -> Points:
    points = no_points("hands")
    if len(hands) == 1:
        points[LEFT_HAND if hands[0].leftness > 0.5 else RIGHT_HAND] = hands[0].points(height)
    elif hands:
        right, left = sorted(hands, key=lambda hand: hand.leftness)
        points[LEFT_HAND], points[RIGHT_HAND] = left.points(height), right.points(height)
    return points
