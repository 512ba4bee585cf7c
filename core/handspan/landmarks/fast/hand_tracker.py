import math

from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.hand import PRESENT, Hand
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.stills import find_hands
from handspan.landmarks.points import LEFT_HAND, RIGHT_HAND, Points, no_points
from handspan.landmarks.tracker import Pixels, Tracker

# Seconds between palm searches, with no hand in view and with one. A search costs as much as two hands.
_SEARCH_INTERVALS = (0.03, 0.4, math.inf)
# For this long after a hand is lost, or its rough shape is seen, it is searched for in every frame.
_ALERT_SECONDS = 0.15
# A hand that is being followed is given the benefit of the doubt, as when it blurs.
_STILL_PRESENT = 0.3


class HandTracker(Tracker):
    scope = "hands"

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._hands: list[Hand] = []
        self._searched_at = self._alerted_at = -math.inf
        self._searches = 0

    def find(self, pixels: Pixels) -> Points:
        return _arranged(find_hands(pixels), len(pixels))

    def track(self, pixels: Pixels, time: float) -> Points:
        before, self._hands = self._hands, []
        for previous in before:
            hand = Hand.read(pixels, previous.region)
            hand.leftness = 0.7 * previous.leftness + 0.3 * hand.leftness
            self._keep(hand, _STILL_PRESENT)
        if len(self._hands) < len(before):
            self._alerted_at = time
        is_due = time - self._searched_at >= _SEARCH_INTERVALS[len(self._hands)]
        if is_due or (len(self._hands) < 2 and time - self._alerted_at < _ALERT_SECONDS):
            self._search(pixels, time)
        return _arranged(self._hands, len(pixels))

    def _search(self, pixels: Pixels, time: float) -> None:
        self._searched_at = time
        self._searches += 1
        # Now and then step back, for a hand so close that it fills the picture.
        view = Region.whole(pixels, 1.8 if self._searches % 3 == 2 and not self._hands else 1)
        for palm in list(find_palms(pixels, view, 0.3))[:3]:
            if len(self._hands) < 2 and not any(palm.is_near(hand.region, 0.2) for hand in self._hands):
                hand = Hand.read(pixels, palm)
                if hand.presence > PRESENT:
                    self._alerted_at = time  # the other hand often follows
                    self._keep(Hand.read(pixels, hand.region), PRESENT)

    def _keep(self, hand: Hand, least: float) -> None:
        if hand.presence > least and not any(hand.is_same(other) for other in self._hands):
            self._hands.append(hand)


def _arranged(hands: list[Hand], height: int) -> Points:
    points = no_points("hands")
    if len(hands) == 1:
        points[LEFT_HAND if hands[0].leftness > 0.5 else RIGHT_HAND] = hands[0].points(height)
    elif hands:
        right, left = sorted(hands, key=lambda hand: hand.leftness)
        points[LEFT_HAND], points[RIGHT_HAND] = left.points(height), right.points(height)
    return points
