"""Hands in a single picture. With no next frame to correct a poor crop, each hand is read several times."""

import cmath
from collections.abc import Iterator

import cv2
import numpy as np

from handspan.landmarks.fast import networks
from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.hand import PRESENT, Hand
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.tracker import Pixels

_SURE = 0.9
_TURN = cmath.rect(1, 0.15)
_VIEWS = ((1, True), (1.1 * _TURN, False), (1.1 / _TURN, True), (0.95 / _TURN, False), (0.95 * _TURN, True))
_MOST_PALMS = 3
_SKIN_TINT = (1.1, 0.88, 0.74)


def find_hands(pixels: Pixels) -> list[Hand]:
    """Up to two hands, the surest first."""
    pixels = _coloured(pixels)
    hands: list[Hand] = []
    for picture, palms, least in _searches(pixels):
        for palm in palms[:_MOST_PALMS]:
            if not any(palm.is_near(hand.region, 0.2) for hand in hands if hand.presence > _SURE):
                hand = _read_closely(picture, palm)
                hands += [hand] if hand and hand.presence > least else []
        if any(hand.presence > _SURE for hand in hands):
            break
    hands.sort(key=lambda hand: -hand.presence)
    return hands[:1] + [hand for hand in hands[1:] if not hand.region.is_near(hands[0].region, 0.25)][:1]


def _coloured(pixels: Pixels) -> Pixels:
    """The networks lean on the colour of skin, so a grey picture is tinted with it."""
    is_grey = np.ptp(pixels[::8, ::8], axis=-1).mean() < 3
    return cv2.transform(pixels, np.diag(_SKIN_TINT)) if is_grey else pixels


def _searches(pixels: Pixels) -> Iterator[tuple[Pixels, list[Region], float]]:
    """Ever more far-fetched places for a hand, with the presence that it takes to believe each."""
    whole = Region.whole(pixels)
    # The palm detector misses a hand that fills the picture, so step back from it.
    for view in (whole, whole.varied(1.6, mirrored=True), whole.varied(2.4), whole.varied(mirrored=True)):
        yield pixels, list(find_palms(pixels, view, 0.3)), PRESENT
    if pixels.mean() < 110:
        brighter = np.sqrt(np.arange(256) * 255).astype(np.uint8)[pixels]
        yield brighter, list(find_palms(brighter, whole.varied(1.2), 0.3)), 0.7
    # It also misses one that is far away, so look at the picture in overlapping parts.
    height, width = pixels.shape[:2]
    for x, y in ((0.3, 0.3), (0.7, 0.3), (0.3, 0.7), (0.7, 0.7)):
        yield (pixels, list(find_palms(pixels, Region(complex(x * width, y * height), whole.right * 0.6), 0.5)), 0.8)
    yield pixels, [whole.varied(1.3 * turn) for turn in (1, 1j, -1j)], _SURE


def _read_closely(pixels: Pixels, palm: Region) -> Hand | None:
    first = Hand.read(pixels, palm)
    if first.presence < 0.1:
        return None
    # Sampling a large hand straight down to the network's size would alias.
    if (shrink := first.region.side / networks.HAND.size) > 1.5:
        pixels = cv2.blur(pixels, (int(shrink) | 1, int(shrink) | 1))
    second = Hand.read(pixels, first.region)
    readings = [first, second, *(Hand.read(pixels, second.region.varied(*view)) for view in _VIEWS)]
    weights = np.array([hand.presence for hand in readings]) ** 2 + 1e-6
    # A view that disagrees with the rest has misread a finger, and must not drag the mean.
    apart = np.array([[one.distance(other) for other in readings] for one in readings])
    weights *= np.exp(-((apart[np.argmin(apart @ weights)] / 0.04) ** 2))
    return Hand(
        np.average([hand.xy for hand in readings], 0, weights).astype(np.complex64),
        np.average([hand.z for hand in readings], 0, weights).astype(np.float32),
        float(np.median([hand.presence for hand in readings])),
        float(np.average([hand.leftness for hand in readings], 0, weights)),
    )
