"""One hand: its landmarks in a region, and the region that they imply."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.fast import networks
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.stillness import Thumbnail
from handspan.landmarks.points import Points
from handspan.landmarks.skeleton import INDEX_KNUCKLE, MIDDLE_KNUCKLE, RING_KNUCKLE, WRIST

PRESENT = 0.5
# A hand this many times the size of another is someone else's, who is nearer.
NEARER = 2.5
# The network was trained on crops around the palm and the lowest joints, which stay put as fingers bend.
_CROP_POINTS = np.array([0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18])
_DEPTH_UNIT = 0.4
_SETTLED_PRESENCE, _SETTLED_DISTANCE = 0.8, 0.02
_MOST_CHANGE, _REREAD_SECONDS = 0.07, 0.21


def as_points(xy: NDArray[np.complexfloating], z: NDArray[np.floating], height: int) -> Points:
    points = np.ones((len(xy), 4), np.float32)
    points[:, 0], points[:, 1], points[:, 2] = xy.real / height, xy.imag / height, z / height
    return points


@dataclass
class Hand:
    xy: NDArray[np.complex64]
    z: NDArray[np.float32]
    presence: float
    leftness: float  # the chance that it is a left hand, if the picture is not mirrored
    # How it looked when the network last read it, and what that found.
    thumbnail: "tuple[Thumbnail, Hand] | None" = None

    @classmethod
    def read(cls, picture: Picture, region: Region) -> "Hand":
        in_crop, presence, rightness = networks.HAND(picture, region, Exposure.for_skin(picture.pixels, region))
        in_crop, size = in_crop.reshape(-1, 3), networks.HAND.size
        z = in_crop[:, 2] * (region.side / size / _DEPTH_UNIT)
        leftness = rightness[0] if region.mirrored else 1 - rightness[0]
        return cls(region.locate(in_crop, size), z, float(presence[0]), float(leftness))

    def followed(self, picture: Picture, time: float) -> "Hand":
        """The same hand in the next frame. One that has not changed its shape is moved, rather than read again."""
        if self.thumbnail:
            thumbnail, read = self.thumbnail
            if (drift := thumbnail.drift(picture.pixels, time)) is not None:
                return replace(read, xy=read.xy + drift, thumbnail=self.thumbnail)
        hand = Hand.read(picture, self.region)
        # A doubtful reading, or one that is still moving, may yet improve from a better crop.
        if hand.presence > _SETTLED_PRESENCE and hand.distance(self) < _SETTLED_DISTANCE:
            thumbnail = Thumbnail(
                picture.pixels, Region.around(hand.xy, -1j, 1.25), _MOST_CHANGE, time + _REREAD_SECONDS
            )
            return replace(hand, thumbnail=(thumbnail, hand))
        return hand

    @cached_property
    def region(self) -> Region:
        knuckles = (self.xy[INDEX_KNUCKLE] + 2 * self.xy[MIDDLE_KNUCKLE] + self.xy[RING_KNUCKLE]) / 4
        return Region.around(self.xy[_CROP_POINTS], complex(knuckles - self.xy[WRIST]), 2, lift=0.1)

    def distance(self, other: "Hand") -> float:
        """Mean distance between matching points, in crop sides."""
        return float(np.abs(self.xy - other.xy).mean()) / max(self.region.side, other.region.side)

    def is_same(self, other: "Hand") -> bool:
        return self.distance(other) < 0.12

    def points(self, height: int) -> Points:
        return as_points(self.xy, self.z, height)
