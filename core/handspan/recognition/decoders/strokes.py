"""J and Z, from the handshape and the fingertip's path. Nothing here depends on speed, size or which hand it is."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from handspan.landmarks import Points
from handspan.landmarks.skeleton import INDEX_KNUCKLE, INDEX_TIP, LITTLE_KNUCKLE, LITTLE_TIP, PALM, WRIST
from handspan.recognition.results import Guess

_MEMORY_SECONDS = 6.0
_MOST_MOMENTS = 120
_REST_SECONDS = 0.25
# What the classifier may see along each stroke, as the hand turns.
SHAPES_ALONG = {"J": frozenset("IJY"), "Z": frozenset("DZXGL")}


class Stroke(NamedTuple):
    label: str
    start: float
    confidence: float
    rested_at: float = -math.inf  # when the hand last kept still before it


class _Moment(NamedTuple):
    arrived: float
    time: float  # when it left
    hand: np.ndarray  # 21 complex points
    palm: float  # its length: the unit of every distance here
    is_i: float
    little_finger: float
    index_finger: float


class StrokeFinder:
    def __init__(self) -> None:
        self._moments: deque[_Moment] = deque(maxlen=_MOST_MOMENTS)

    def reset(self) -> None:
        self._moments.clear()

    def feed(self, time: float, hand: Points, guess: Guess) -> Stroke | None:
        """The stroke that this frame completes, if any."""
        points = hand[:, 0] + 1j * hand[:, 1]
        palm = max(
            np.abs(points[list(PALM)] - points[WRIST]).max(), 1.3 * abs(points[INDEX_KNUCKLE] - points[LITTLE_KNUCKLE])
        )
        # In mid-stroke the hand is often no still letter at all, so only the letters' shares count.
        total = sum(guess.probabilities.values()) + 1e-30
        chances = {label.upper(): p / total for label, p in guess.probabilities.items()}
        shapes = (sum(chances.get(x, 0) for x in letters) for letters in ("IJ", SHAPES_ALONG["J"], SHAPES_ALONG["Z"]))
        moment = _Moment(time, time, points, float(palm), *shapes)
        while self._moments and time - self._moments[0].time > _MEMORY_SECONDS:
            self._moments.popleft()
        # A path is sampled by distance, not by time, so pauses and frame rates leave it the same.
        if self._moments and np.abs(points - self._moments[-1].hand)[[INDEX_TIP, LITTLE_TIP]].max() < 0.08 * palm:
            self._moments[-1] = moment._replace(arrived=self._moments[-1].arrived, hand=self._moments[-1].hand)
            return None
        self._moments.append(moment)
        moments = list(self._moments)
        if not (stroke := _find_j(moments) or _find_z(moments)):
            return None
        self.reset()
        rests = [m.time for m in moments if m.time <= stroke.start and m.time - m.arrived >= _REST_SECONDS]
        return stroke._replace(rested_at=max(rests, default=-math.inf))


def _find_j(moments: list[_Moment]) -> Stroke | None:
    """From an upright I, the little fingertip drops, then swings sideways while the hand twists."""
    if len(moments) < 4 or np.mean([moment.little_finger for moment in moments[-3:]]) < 0.35:
        return None
    hands = np.stack([moment.hand for moment in moments])
    hands = hands / np.median([moment.palm for moment in moments])
    tips, fingers = hands[:, LITTLE_TIP], hands[:, LITTLE_TIP] - hands[:, WRIST]
    tilts = np.abs(np.angle(fingers * 1j))
    knuckles = ((hands[:, INDEX_KNUCKLE] - hands[:, LITTLE_KNUCKLE]) * np.conj(fingers) / (np.abs(fingers) + 1e-9)).imag
    for start in range(len(moments) - 4, -1, -1):
        shape = float(np.mean([moment.little_finger for moment in moments[start:]]))
        if shape < 0.5:
            break
        if moments[start].is_i < 0.5 or tilts[start] > 0.7:
            continue
        path = tips[start:] - tips[start]
        drop = path.imag.max()
        halfway = int(np.argmax(path.imag > drop / 2))
        swing = np.abs(path.real[halfway:] - path.real[-1]).max()
        has_twisted = tilts[start:].max() - tilts[start] > 0.75 or abs(knuckles[-1] - knuckles[start]) > 0.7
        # A hand that is being lowered also drops and tips over, but it does not level out.
        has_levelled = (
            path.imag[-1] - path.imag[-3] < 0.6 * abs(path.real[-1] - path.real[-3]) or path.imag[-1] < drop - 0.1
        )
        if 0.4 < drop < 4 and swing > max(0.45, 0.3 * drop) and has_twisted and has_levelled:
            return Stroke("J", moments[start].time, shape)
    return None


def _find_z(moments: list[_Moment]) -> Stroke | None:
    """The index fingertip goes across, back and down, and across again."""
    if len(moments) < 4:
        return None
    path = np.array([moment.hand[INDEX_TIP] for moment in moments]) / np.median([moment.palm for moment in moments])
    corners = _turning_points(path.real, least=0.2)
    if len(corners) < 4:
        return None
    first, top, bottom, last = corners[-4:]
    diagonal = path[bottom] - path[top]
    width, height = abs(diagonal.real), diagonal.imag
    # The hand may have come from far away: the top bar is only the part above the diagonal.
    first += int(np.argmax(np.abs(path.real[first : top + 1] - path.real[top]) < 1.1 * width))
    first = min(first, top - 1)
    bars = path[top] - path[first], path[last] - path[bottom]
    is_z = height > max(0.2, 0.25 * width) and all(
        abs(bar.real) > 0.5 * width and -0.55 * height < bar.imag < 0.7 * height for bar in bars
    )
    # A loop has such corners too, but its way back is a curve.
    bulge = np.abs(((path[top : bottom + 1] - path[top]) / diagonal).imag).max()
    # Judged along the top bar: further down, the finger points at the camera and its shape cannot be seen.
    shape = float(np.mean([moment.index_finger for moment in moments[first : top + 1]]))
    return Stroke("Z", moments[first].time, shape) if is_z and bulge < 0.3 and shape > 0.5 else None


def _turning_points(xs: np.ndarray, least: float) -> list[int]:
    """Where the direction reverses by more than `least`, and both ends."""
    low = high = direction = 0
    corners: list[int] = []
    for index, x in enumerate(xs):
        low, high = index if x <= xs[low] else low, index if x >= xs[high] else high
        if direction <= 0 and x - xs[low] > least:
            corners.append(low)
            direction, high = 1, index
        elif direction >= 0 and xs[high] - x > least:
            corners.append(high)
            direction, low = -1, index
    return [*corners, high if direction > 0 else low]
