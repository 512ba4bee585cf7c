"""What is off in a learner's sign, by comparing it with the sign's references."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch

from handspan.datasets.alignment import MOMENTS, between, features, mirrored, palm_length, standardised, warped
from handspan.datasets.references import Reference
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.points import is_present
from handspan.landmarks.skeleton import FINGERS, FINGERTIPS, PALM, WRIST
from handspan.networks.geometry import flip_x
from handspan.networks.hand_geometry import finger_shapes

Aspect = Literal["hands", "handshape", "place", "movement"]

# What three in four fluent signers stay within, against an average of others. benchmarks/references.py measures it.
TOLERANCES: dict[Aspect, float] = {"handshape": 0.84, "place": 0.32, "movement": 0.72}
_FAR_OFF = 2  # tolerances
_SMALLEST_MOVEMENT = 0.08  # shoulder widths; less than this is a hand held still


class Fault(NamedTuple):
    aspect: Aspect
    advice: str
    finger: int | None = None  # from the thumb


class Differences(NamedTuple):
    sizes: dict[Aspect, float]
    extra_hands: int
    finger: int  # the one that is furthest off
    offset: np.ndarray  # of the leading hand: towards the other side of the body, and down
    travel: float  # as a share of the reference's


def finger_errors(hand: Points, target: Points) -> np.ndarray:
    """(2, 5): how far each finger is from the target's, as it is and mirrored."""
    theirs, wanted = (torch.from_numpy(np.ascontiguousarray(points[:, :2])) for points in (hand, target))
    shapes = finger_shapes(torch.stack([theirs, wanted, flip_x(wanted)]))
    return (shapes[1:] - shapes[0]).norm(dim=-1).numpy()


def fault_in(sign: Landmarks, variants: Sequence[Reference]) -> Fault | None:
    """The aspect of a moving sign that is furthest beyond what signers themselves vary by, if any is."""
    found = differences(sign, variants)
    if found.extra_hands:
        return Fault("hands", "This sign is made with " + ("one hand." if found.extra_hands > 0 else "both hands."))
    aspect = max(TOLERANCES, key=lambda aspect: found.sizes[aspect] / TOLERANCES[aspect])
    if found.sizes[aspect] < TOLERANCES[aspect]:
        return None
    if aspect == "handshape":
        finger = list(FINGERS)[found.finger]
        return Fault(aspect, f"Check the handshape: your {finger}, and which way your palm faces.", found.finger)
    if aspect == "place":
        across, down = found.offset
        ways = ("higher", "lower") if abs(down) > abs(across) else ("further out", "further across your body")
        return Fault(aspect, f"Check the place: make it {ways[int(max(across, down, key=abs) < 0)]}.")
    how = "make it bigger" if found.travel < 0.5 else "make it smaller" if found.travel > 2 else "watch its direction"
    return Fault(aspect, f"Check the movement: {how}.")


def is_far_off(sign: Landmarks, variants: Sequence[Reference]) -> bool:
    """Among a lesson's few words, a model names a sign that is plainly made wrong."""
    return any(size > _FAR_OFF * TOLERANCES[aspect] for aspect, size in differences(sign, variants).sizes.items())


def differences(sign: Landmarks, variants: Sequence[Reference]) -> Differences:
    """From the nearest variant, with either hand leading."""
    own = standardised(sign).hands
    attempts = [own, mirrored(own)]
    targets = [between(v.hands, np.linspace(0, len(v.hands) - 1, MOMENTS)) for v in variants]
    distances, paths = warped(*(np.stack([features(track) for track in tracks]) for tracks in (targets, attempts)))
    distances[:, [not is_present(track[0, 1]) for track in attempts]] = np.inf
    variant, side = np.unravel_index(distances.argmin(), distances.shape)
    target, attempt = targets[variant], attempts[side]
    hands = np.stack([attempt[paths[variant, side], 1], target[:, 1]])  # (theirs and wanted, moments, 21, xyz)
    palms = hands[:, :, PALM, :2].mean(2)
    tips = (hands[:, :, FINGERTIPS, :2] - hands[:, :, WRIST, None, :2]) / palm_length(hands)[..., None, None]
    finger_gaps = np.median(np.linalg.norm(tips[0] - tips[1], axis=-1), 0)
    offset = (palms[0] - palms[1]).mean(0)
    routes = palms - palms.mean(1, keepdims=True)
    theirs, wanted, gap = (float(np.sqrt((route**2).sum(-1).mean())) for route in (*routes, routes[0] - routes[1]))
    sizes: dict[Aspect, float] = {
        "handshape": float(np.sqrt((finger_gaps**2).mean())),
        "place": float(np.linalg.norm(offset)),
        "movement": gap / (wanted + _SMALLEST_MOVEMENT),
    }
    # A second hand that hangs low and still may only be resting in view.
    has_second = [is_present(track[0, 0]) and track[:, 0, PALM, 1].min() < 0.7 for track in (attempt, target)]
    extra = int(has_second[0] and not is_present(target[0, 0])) - int(has_second[1] and not is_present(attempt[0, 0]))
    return Differences(sizes, extra, int(finger_gaps.argmax()), offset, theirs / max(wanted, 1e-3))
