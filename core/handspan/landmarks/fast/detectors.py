"""Where to start looking: the single-shot detectors for palms, faces and a person."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.fast import networks
from handspan.landmarks.fast.picture import Exposure, Picture
from handspan.landmarks.fast.regions import Region

_SAME_OBJECT_OVERLAP = 0.3
_MOST_FOUND = 4


@cache
def _anchors(size: int, layers: tuple[tuple[int, int], ...]) -> NDArray[np.float32]:
    """Anchor centres in crop pixels, for layers of (stride, anchors per cell)."""
    grids = []
    for stride, count in layers:
        centres = np.arange(stride / 2, size, stride, dtype=np.float32)
        grids.append(np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2).repeat(count, 0))
    return np.concatenate(grids)


def _detect(
    network: networks.Network,
    layers: tuple[tuple[int, int], ...],
    picture: Picture,
    view: Region,
    exposure: Exposure,
    least: float,
) -> Iterator[tuple[complex, float, list[complex]]]:
    """The centre, side and key points of each object that scores at least `least`, best first."""
    offsets, logits = network(picture, view, exposure)
    likely = np.flatnonzero(logits > math.log(least / (1 - least)))
    likely = likely[np.argsort(-logits[likely])]
    boxes = offsets.reshape(len(logits), -1, 2)[likely]  # centre, size, then key points
    sides = boxes[:, 1].max(-1)
    points = boxes + _anchors(network.size, layers)[likely, None]
    scores = 1 / (1 + np.exp(-logits[likely]))
    while len(scores):
        reach = (sides + sides[0])[:, None] / 2 - np.abs(points[:, 0] - points[0, 0])
        shared = reach.clip(0, np.minimum(sides, sides[0])[:, None]).prod(-1)
        same = shared > _SAME_OBJECT_OVERLAP * (sides**2 + sides[0] ** 2 - shared)
        same[0] = True
        centre, _, *keys = view.locate(np.average(points[same], 0, scores[same]), network.size).tolist()
        yield centre, float(np.average(sides[same], 0, scores[same])) * view.side / network.size, keys
        points, sides, scores = points[~same], sides[~same], scores[~same]


def find_palms(picture: Picture, view: Region, exposure: Exposure, least: float) -> list[Region]:
    """The crops of the hands that they belong to, best first."""
    found = _detect(networks.PALM, ((8, 2), (16, 6)), picture, view, exposure, least)
    return [
        Region.facing(centre, middle_knuckle - wrist, 2.6 * side, lift=0.5 * side)
        for centre, side, (wrist, _, middle_knuckle, *_) in islice(found, _MOST_FOUND)
    ]


def find_faces(picture: Picture, view: Region, exposure: Exposure) -> list[Region]:
    found = _detect(networks.FACES, ((4, 1),), picture, view, exposure, 0.6)
    return [Region(centre, max(side, 2) / 2) for centre, side, _ in islice(found, 2 * _MOST_FOUND)]


def find_persons(picture: Picture, view: Region, exposure: Exposure) -> list[tuple[complex, Region]]:
    """The middle of each one's face, and the crop for their pose."""
    found = _detect(networks.PERSON, ((8, 2), (16, 2), (32, 6)), picture, view, exposure, 0.5)
    return [(face, person_region(*keys[:2])) for face, _, keys in islice(found, _MOST_FOUND)]


def person_region(hips: complex, above_head: complex) -> Region:
    return Region.facing(hips, above_head - hips, 2.5 * abs(above_head - hips))
