"""One arm of a pose, and the ways to find the hand at its end."""

from collections.abc import Iterator, Sequence

from handspan.landmarks.fast import networks
from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.hand import Hand
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.skeleton import INDEX_KNUCKLE, LITTLE_KNUCKLE, SHOULDERS, WRIST, WRISTS

_MOST_GAP = 0.6  # in crop sides


class Arm:
    def __init__(self, joints: Sequence[complex], side: int) -> None:
        self._side = side
        self._wrist, self._little, self._index = joints[WRISTS[side] : WRISTS[side] + 6 : 2]
        self._knuckles = (2 * self._index + self._little) / 3
        self._shoulder_width = abs(joints[SHOULDERS[0]] - joints[SHOULDERS[1]])

    def gap(self, hand: Hand) -> float:
        ends = hand.xy[[WRIST, LITTLE_KNUCKLE, INDEX_KNUCKLE]] - (self._wrist, self._little, self._index)
        wrong_side = hand.leftness if self._side else 1 - hand.leftness
        return float(abs(ends) @ (0.5, 0.25, 0.25)) / hand.region.side + 0.1 * wrong_side

    def fits(self, hand: Hand) -> bool:
        return self.gap(hand) < _MOST_GAP

    def hand(self, picture: Picture, exposure: Exposure) -> Hand | None:
        """As Holistic finds it. None if it is outside the picture."""
        knuckles, (height, width) = self._knuckles, picture.pixels.shape[:2]
        reach = abs(knuckles - self._wrist)
        if not (-reach < knuckles.real < width + reach and -reach < knuckles.imag < height + reach / 2):
            return None
        rough = Region.facing(knuckles, knuckles - self._wrist, 5.4 * reach, lift=0.2 * reach)
        (in_crop,) = networks.HAND_RECROP(picture, rough, exposure)
        centre, bottom = rough.locate(in_crop.reshape(2, 2), networks.HAND_RECROP.size).tolist()
        side = 2 * abs(centre - bottom)
        return Hand.read(picture, Region.facing(centre, centre - bottom, side, 0.1 * side))

    def other_readings(self, picture: Picture, exposure: Exposure) -> Iterator[Hand]:
        """For a hand that is blurred, edge-on or before the face, where that crop takes in the wrong thing."""
        knuckles = self._knuckles
        for palm in find_palms(picture, Region(knuckles, 1.2 * self._shoulder_width), exposure, 0.3)[:2]:
            if abs(palm.centre - knuckles) < 0.4 * palm.side:
                yield Hand.read(picture, palm)
        yield Hand.read(picture, Region.facing(knuckles, knuckles - self._wrist, self._shoulder_width).varied(1, True))
