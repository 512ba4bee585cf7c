"""Hands in a single picture. With no next frame to correct a poor crop, each hand is read several times."""

import cmath
from collections.abc import Iterator

import cv2
import numpy as np

from handspan.landmarks.fast import networks
from handspan.landmarks.fast.detectors import find_palms
from handspan.landmarks.fast.hand import NEARER, PRESENT, Hand
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.fast.room import Room
from handspan.landmarks.tracker import Pixels, Problem

_SURE = 0.9
_TURN = cmath.rect(1, 0.15)
_VIEWS = ((1, True), (1.1 * _TURN, False), (1.1 / _TURN, True), (0.95 / _TURN, False), (0.95 * _TURN, True))
_MOST_PALMS = 3
_FIRST_SEARCHES = 4


def find_hands(pixels: Pixels) -> tuple[list[Hand], Problem | None]:
    """Up to two of the signer's hands, the surest first, and what may have hidden them."""
    room = Room()
    hands: list[Hand] = []
    for number, (picture, palms, least) in enumerate(_searches(pixels, room)):
        for palm in palms[:_MOST_PALMS]:
            if not any(palm.is_near(hand.region, 0.2) for hand in hands if hand.presence > _SURE):
                hand = _read_closely(picture, palm)
                hands += [hand] if hand and hand.presence > least else []
        # Someone at the edge may only be in the background of a hand that is too close for the first searches.
        signer, whole = room.people.signer, picture.whole
        is_aside = signer and abs((signer.face.centre - whole.centre).real) > pixels.shape[1] / 4
        if any(hand.presence > _SURE for hand in _signers(hands, room)) and not (is_aside and number < _FIRST_SEARCHES):
            break
    nearest = max((hand.region.side for hand in hands if hand.presence > _SURE), default=0)
    hands = [hand for hand in hands if NEARER * hand.region.side > nearest]
    # If the nearest person shows no hand, the picture is of whoever does.
    hands = sorted(_signers(hands, room) or hands, key=lambda hand: -hand.presence)
    hands = hands[:1] + [hand for hand in hands[1:] if not hand.region.is_near(hands[0].region, 0.25)][:1]
    return hands, room.problem([hand.region for hand in hands], 0)


def _signers(hands: list[Hand], room: Room) -> list[Hand]:
    return [hand for hand in hands if room.people.owner(hand.region) is room.people.signer]


def _searches(pixels: Pixels, room: Room) -> Iterator[tuple[Picture, list[Region], float]]:
    """Ever more far-fetched places for a hand, with the presence that it takes to believe each."""
    picture, people = room.survey(pixels, 0, [], []), room.people
    whole, tiles = picture.whole, Region.tiles(pixels)

    def palms(view: Region, least: float = 0.3) -> list[Region]:
        return find_palms(picture, view, room.exposure(picture, view), least)

    def around_people() -> Iterator[tuple[Picture, list[Region], float]]:
        for person in (people.signer, *people.others[:2]) if people.signer else ():
            if (space := person.signing_space).side < whole.side:
                yield picture, palms(space), PRESENT
                yield picture, palms(space.varied(0.7, mirrored=True)), PRESENT

    yield picture, palms(whole), PRESENT
    yield from around_people()
    # The palm detector misses a hand that fills the picture, so step back from it.
    for view in (whole.varied(1.6, mirrored=True), whole.varied(2.4), whole.varied(mirrored=True)):
        yield picture, palms(view), PRESENT
    if (shadows := Exposure.for_view(pixels, whole, for_shadows=True)).gain > 1.3:
        for view in (whole.varied(1.2), whole.varied(2, mirrored=True)):
            yield picture, find_palms(picture, view, shadows, 0.3), 0.7
    # It also misses one that is far away, so look at the picture in overlapping parts.
    if not people.signer:
        picture = room.survey(pixels, 0, [], tiles)
        yield from around_people()
    for tile in tiles:
        yield picture, palms(tile, 0.5), 0.8
    yield picture, [whole.varied(1.3 * turn) for turn in (1, 1j, -1j)], _SURE


def _read_closely(picture: Picture, palm: Region) -> Hand | None:
    first = Hand.read(picture, palm)
    if first.presence < 0.1:
        return None
    # Sampling a large hand straight down to the network's size would alias.
    if (shrink := first.region.side / networks.HAND.size) > 1.5:
        picture = Picture(cv2.blur(picture.pixels, (int(shrink) | 1, int(shrink) | 1)), picture.flaws)
    second = Hand.read(picture, first.region)
    readings = [first, second, *(Hand.read(picture, second.region.varied(*view)) for view in _VIEWS)]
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
