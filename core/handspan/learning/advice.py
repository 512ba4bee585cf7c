"""What is off in a learner's sign. Fluent signers differ too, so it names only what is plainly beyond that."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch

from handspan.datasets.references import Reference
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.skeleton import FINGERS
from handspan.learning.differences import Differences, Measure, differences
from handspan.networks.geometry import flip_x
from handspan.networks.hand_geometry import finger_shapes

Aspect = Literal["hands", "handshape", "place", "movement"]


class Norm(NamedTuple):
    """How far a fluent signer is from an average of others. benchmarks/references.py measures it."""

    aspect: Aspect
    usual: float  # the median
    limit: float
    within: float  # the share of signers that the limit was set to hold


NORMS: dict[Measure, Norm] = {
    "fingers": Norm("handshape", 0.12, 0.49, 0.97),
    "facing": Norm("handshape", 0.33, 1.11, 0.97),
    "place": Norm("place", 0.22, 0.6, 0.93),
    "direction": Norm("movement", -0.14, 0.23, 0.97),
    "extent": Norm("movement", 0.31, 1.5, 0.99),
}
# With a second aspect even half as far off, it is more likely another sign altogether than a slip in this one.
_CLEAR_LEAD = 2
_FAR_OFF = 1.6  # all aspects together, in limits
_PLAINLY_BENT = 0.3  # of a finger's length


class Fault(NamedTuple):
    aspect: Aspect
    advice: str
    finger: int | None = None  # from the thumb


class Verdict(NamedTuple):
    is_far_off: bool  # among a lesson's few words, a model names even a sign that is plainly made wrong
    fault: Fault | None


def finger_errors(hand: Points, target: Points) -> np.ndarray:
    """(2, 5): how far each finger is from the target's, as it is and mirrored."""
    theirs, wanted = (torch.from_numpy(np.ascontiguousarray(points[:, :2])) for points in (hand, target))
    shapes = finger_shapes(torch.stack([theirs, wanted, flip_x(wanted)]))
    return (shapes[1:] - shapes[0]).norm(dim=-1).numpy()


def judged(sign: Landmarks, variants: Sequence[Reference]) -> Verdict:
    found = differences(sign, variants)
    excess = {name: max(0, (found.sizes[name] - n.usual) / (n.limit - n.usual)) for name, n in NORMS.items()}
    worst = max(excess, key=lambda name: excess[name])
    others = max(size for name, size in excess.items() if NORMS[name].aspect != NORMS[worst].aspect)
    is_far_off = bool(np.hypot(excess[worst], others) > _FAR_OFF)
    if found.extra_hands:
        how_many = "one hand" if found.extra_hands > 0 else "both hands"
        return Verdict(is_far_off, Fault("hands", f"This sign is made with {how_many}."))
    return Verdict(is_far_off, _fault(worst, found) if excess[worst] > max(1, _CLEAR_LEAD * others) else None)


def _fault(measure: Measure, found: Differences) -> Fault:
    aspect, finger = NORMS[measure].aspect, None
    if measure == "fingers":
        furthest = 1 + int(np.abs(found.straighter[1:]).argmax())  # the thumb is too often hidden
        by, how = found.straighter[furthest], "look at each finger"
        if abs(by) > _PLAINLY_BENT:
            finger, how = furthest, f"{'bend' if by > 0 else 'straighten'} your {list(FINGERS)[furthest]}"
    elif measure == "facing":
        how = "see which way the hand points, and which way its palm faces"
    elif measure == "place":
        across, down = found.offset
        ways = ("higher", "lower") if abs(down) > abs(across) else ("further to the side", "further across your body")
        how = f"make it {ways[int(max(across, down, key=abs) < 0)]}"
    elif measure == "extent":
        how = "make it smaller" if found.is_larger else "make it bigger"
    else:
        how = "watch its direction"
    return Fault(aspect, f"Check the {aspect}: {how}.", finger)
