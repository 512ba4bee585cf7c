"""How a learner's moving sign differs from a reference, in measures that each depend on one thing alone."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from handspan.datasets.alignment import MOMENTS, between, features, mirrored, palm_length, standardised, warped
from handspan.datasets.references import STANDARD_NOSE, Reference
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import raised_hands
from handspan.landmarks.points import is_present
from handspan.landmarks.skeleton import (
    FINGERS,
    FINGERTIPS,
    INDEX_KNUCKLE,
    LITTLE_KNUCKLE,
    MIDDLE_KNUCKLE,
    PALM,
    RING_KNUCKLE,
    WRIST,
)

Measure = Literal["fingers", "facing", "place", "direction", "extent"]

_MIDDLE = slice(6, MOMENTS - 6)  # of a reference; at its ends the hand is still forming, or already relaxing
_LEEWAY = 7  # moments by which a handshape may come early or late
_PLACE_IGNORED = 0.7  # in matching moments, or a sign that is made too low would be matched to the lift before it
_RESTING_HEIGHT = 0.5  # shoulder widths below the shoulders; a second hand under this may only be resting in view
_STILL = 0.05  # shoulder widths of travel
_STEP_WEIGHT = 4  # against the cost of an uneven pace


class Differences(NamedTuple):
    sizes: dict[Measure, float]
    extra_hands: int
    straighter: np.ndarray  # each finger, from the thumb, than the reference's
    offset: np.ndarray  # of the leading hand: towards the other side of the body, and down
    is_larger: bool  # the movement


def differences(sign: Landmarks, variants: Sequence[Reference]) -> Differences:
    """From the nearest variant, with either hand leading."""
    attempt, target, path, recordings = _nearest(sign, variants)
    own, wanted = attempt[:, 1], target[:, 1]
    offset, place = _place(own, wanted, path)
    own_travel, wanted_travel = _travel(own) + _STILL, _travel(wanted) + _STILL
    # An average of few recordings has errors of its own.
    doubt = np.sqrt(1 + 1 / recordings)
    sizes: dict[Measure, float] = {
        "fingers": _gap(_straightness, own, wanted, path) / doubt,
        "facing": _gap(_axes, own, wanted, path) / doubt,
        "place": place / doubt,
        "direction": _misdirection(own, wanted),
        "extent": abs(np.log(own_travel / wanted_travel)),
    }
    straighter = np.median((_straightness(own)[path] - _straightness(wanted))[_MIDDLE], 0)
    return Differences(sizes, _extra_hands(sign, attempt, target), straighter, offset, own_travel > wanted_travel)


def _nearest(sign: Landmarks, variants: Sequence[Reference]) -> tuple[Points, Points, np.ndarray, int]:
    """Both tracks, the attempt's moment for each of the target's, and how many recordings the target is of."""

    def described(tracks: list[Points]) -> np.ndarray:
        return np.stack([features(track - _PLACE_IGNORED * track[:, 1].mean((0, 1))) for track in tracks])

    own = standardised(sign).hands
    attempts = [track for track in (own, mirrored(own)) if is_present(track[0, 1])]
    targets = [between(v.hands, np.linspace(0, len(v.hands) - 1, MOMENTS)) for v in variants]
    distances, paths = warped(described(targets), described(attempts))
    variant, side = divmod(int(distances.argmin()), len(attempts))
    return attempts[side], targets[variant], paths[variant, side], variants[variant].recordings


def _gap(describe: Callable[[Points], np.ndarray], own: Points, wanted: Points, path: np.ndarray) -> float:
    gaps = cdist(describe(wanted), describe(own))
    gaps[np.abs(path[:, None] - np.arange(MOMENTS)) > _LEEWAY] = np.inf
    return float(gaps.min(1)[_MIDDLE].mean())


def _straightness(hands: Points) -> np.ndarray:
    """(moments, 5): the share of its length that each finger reaches; for the thumb, how far it stands out."""
    fingers = hands[:, [(WRIST, *joints) for joints in FINGERS.values()]]
    lengths = np.linalg.norm(np.diff(fingers, axis=2), axis=-1).sum(-1).clip(1e-6)
    shares = np.linalg.norm(fingers[:, :, -1] - fingers[:, :, 0], axis=-1) / lengths
    thumb = hands[:, FINGERTIPS[0]] - hands[:, [MIDDLE_KNUCKLE, RING_KNUCKLE]].mean(1)
    shares[:, 0] = np.linalg.norm(thumb, axis=-1) / palm_length(hands) / 2
    return np.asarray(shares)


def _axes(hands: Points) -> np.ndarray:
    """(moments, 6): unit vectors along the palm and across it."""
    along, across = hands[:, PALM[1:]].mean(1) - hands[:, WRIST], hands[:, INDEX_KNUCKLE] - hands[:, LITTLE_KNUCKLE]
    return np.hstack([axis / np.linalg.norm(axis, axis=1, keepdims=True).clip(1e-6) for axis in (along, across)])


def _route(hands: Points) -> np.ndarray:
    return np.asarray(hands[..., :2].mean(1))


def _travel(hands: Points) -> float:
    return float(np.sqrt(_route(hands)[_MIDDLE].var(0).sum()))


def _place(own: Points, wanted: Points, path: np.ndarray) -> tuple[np.ndarray, float]:
    """The offset, and how much it matters. It counts only as far as two ways to find it agree."""

    def lingers_at(route: np.ndarray) -> np.ndarray:
        # Lifting and lowering are at the ends, and below the sign.
        weights = np.sin(np.linspace(0, np.pi, MOMENTS)) ** 2 * np.exp(-4 * route[:, 1])
        return np.asarray(np.average(route, 0, weights))

    own_route, wanted_route = _route(own), _route(wanted)
    overall = lingers_at(own_route) - lingers_at(wanted_route)
    matched = np.median((own_route[path] - wanted_route)[_MIDDLE], 0)
    # Signers agree closely on a place at the face, and loosely on one in front of the body.
    tips = np.concatenate([own, wanted])[:, FINGERTIPS[:3], :2].mean(1)
    from_face = np.linalg.norm(tips - STANDARD_NOSE, axis=1).min()
    return overall + matched, float(np.sqrt(max(0, overall @ matched)) / (0.5 + min(from_face, 0.8)))


def _misdirection(own: Points, wanted: Points) -> float:
    """How much better the movement would match if it were turned a quarter or half round, as a log ratio."""
    steps, wanted_steps = (_STEP_WEIGHT * np.gradient(_route(hands), axis=0) for hands in (own, wanted))
    quarter = np.array([[0, -1], [1, 0]])
    turns = np.stack([steps, steps @ quarter, -steps, -steps @ quarter])
    ((as_made, *turned),) = warped(wanted_steps[None], turns)[0] + 1e-3
    return float(np.log(as_made / min(turned)))


def _extra_hands(sign: Landmarks, attempt: Points, target: Points) -> int:
    own, wanted = (np.median(track[:, 0, PALM, 1]) < _RESTING_HEIGHT for track in (attempt, target))
    if wanted:
        # A tracker loses a hand that touches the other, so only one that never came up is missing.
        return -int(not raised_hands(sign.points).any(0).all())
    return int(own and _travel(attempt[:, 0]) > 2 * _STILL and not is_present(target[0, 0]))
