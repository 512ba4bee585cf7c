"""A jointed hand, posed in space and seen by a camera: the gestures that people make when they are not signing.

Lengths are in palm lengths: x runs to the thumb's side, y to the fingers, and z out of the palm.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from handspan.networks.geometry import noise

_THUMB_BASE = (0.26, 0.22, 0.15)
_KNUCKLES = ((0.24, 1.0, 0.03), (0.0, 1.0, 0.0), (-0.22, 0.92, 0.0), (-0.41, 0.8, 0.03))
_BONES = ((0.43, 0.26, 0.23), (0.46, 0.3, 0.25), (0.42, 0.28, 0.24), (0.33, 0.21, 0.19))
# How far each finger leans towards the thumb, in radians: held together, and spread.
_TOGETHER, _SPREAD = (-0.1, -0.05, -0.04, -0.04), (0.2, 0.0, -0.22, -0.55)
# How far each of a finger's three bones is bent from straight.
_FINGERS = {
    "|": (0.1, 0.17, 0.2),  # straight
    "o": (0.95, 2.8, 3.4),  # folded
    "*": (1.45, 3.1, 3.9),  # clenched
    "?": (0.2, 1.45, 2.3),  # hooked
    "/": (1.05, 1.45, 1.65),  # lowered from the knuckle
    "c": (0.75, 1.9, 2.5),  # curled, to meet the thumb
}
# Where the thumb's joints are. One that is out lies anywhere from beside the hand to square with it.
_BESIDE = ((0.45, 0.57, 0.15), (0.53, 0.88, 0.15), (0.58, 1.12, 0.15))
_SQUARE = ((0.6, 0.43, 0.2), (0.9, 0.55, 0.25), (1.16, 0.58, 0.27))
_ACROSS = ((0.3, 0.52, 0.25), (0.05, 0.74, 0.3), (-0.19, 0.82, 0.28))


class Gesture(NamedTuple):
    fingers: str  # from the index finger to the little one
    thumb_out: tuple[float, float] | None  # 0 is beside and 1 square; None is across the palm, or on a curled finger
    spread: tuple[float, float] = (0.3, 1.1)
    tilts: tuple[float, ...] = (0,)  # radians from upright, towards the little finger


_ANY_WAY = (0, 0, 0, 1.4, -1.4, math.pi)
_THUMB_UP_OR_DOWN = (0.7, 1.0, 1.3, -1.9)
GESTURES = (
    Gesture("||||", (0.1, 1), (0.3, 1.3), _ANY_WAY),  # open hand
    Gesture("||||", (0, 1), (0, 0.4), _ANY_WAY),  # flat hand
    Gesture("||||", None, (0.6, 1.3)),  # four
    Gesture("||oo", (0.45, 1)),  # three
    Gesture("||c|", None),  # seven
    Gesture("|c||", None),  # eight
    Gesture("|/||", (0.3, 1)),  # lowered middle finger
    Gesture("|oo|", None),  # horns
    Gesture("|oo|", (0.3, 1)),  # horns and thumb
    Gesture("o|oo", None),  # middle finger
    Gesture("????", (0.5, 1), (0.7, 1.3)),  # claw
    Gesture("oooo", (0.35, 1), (0, 0.3), _THUMB_UP_OR_DOWN),
    Gesture("****", (0.35, 1.1), (0, 0.3), _THUMB_UP_OR_DOWN),
)


def posed(gesture: Gesture, count: int) -> Tensor:
    """(count, 21, xy), with y down."""
    bends = torch.tensor([_FINGERS[pose] for pose in gesture.fingers]).expand(count, 4, 3)
    is_straight = torch.tensor([pose in "|?" for pose in gesture.fingers])
    bends = bends + 0.1 * noise(bends, 1, 1) + noise(bends, 4, 1) * torch.where(is_straight, 0.08, 0.2)[:, None]
    lean = torch.tensor(_TOGETHER).lerp(torch.tensor(_SPREAD), _between(gesture.spread, count))
    lean = (lean * torch.where(is_straight, 1, 0.5) + 0.04 * noise(bends, 4) + 0.06 * noise(bends, 1))[..., None]
    bones = torch.stack([lean.sin() * bends.cos(), lean.cos() * bends.cos(), bends.sin()], -1)
    bones = bones * torch.tensor(_BONES)[..., None] * (1 + 0.07 * noise(bends, 1, 1, 1))
    knuckles = torch.tensor(_KNUCKLES)[:, None].expand(count, 4, 1, 3)
    fingers = torch.cat([knuckles, knuckles + bones.cumsum(2)], 2)
    palm = torch.tensor([(0, 0, 0), _THUMB_BASE]).expand(count, 2, 3)
    hands = torch.cat([palm, _thumb(gesture, fingers), fingers.flatten(1, 2)], 1)
    hands[:, 0] += 0.06 * noise(hands, 3)
    return _seen(hands * (1 + 0.09 * noise(hands, 1, 3)), gesture.tilts)


def any_gesture() -> Gesture:
    fingers = "".join("|||ooo?/c"[index] for index in torch.randint(9, (4,)))
    return Gesture(fingers, (0, 1) if torch.rand(1) < 0.5 else None, (0, 1.2), _ANY_WAY)


def _between(limits: tuple[float, float], count: int) -> Tensor:
    return torch.empty(count, 1).uniform_(*limits)


def _thumb(gesture: Gesture, fingers: Tensor) -> Tensor:
    if gesture.thumb_out:
        joints = torch.tensor(_BESIDE).lerp(torch.tensor(_SQUARE), _between(gesture.thumb_out, len(fingers))[..., None])
    else:
        joints = torch.tensor(_ACROSS).expand(len(fingers), 3, 3)
    towards_the_tip = torch.tensor([0.25, 0.6, 1])[:, None]
    if "c" in gesture.fingers and not gesture.thumb_out:
        joints = joints + towards_the_tip * (fingers[:, gesture.fingers.index("c"), 3:] - joints[:, 2:])
    return joints + towards_the_tip * 0.08 * noise(joints, 1, 3)


def _seen(hands: Tensor, tilts: tuple[float, ...]) -> Tensor:
    x, y, z = hands.unbind(-1)
    x, z = _rotated(x, z, 0.35 * noise(x, 1))
    # A fist on its side is as often seen from the knuckles as from the palm.
    y, z = _rotated(y, z, 0.28 * noise(x, 1) if 0 in tilts else _between((-1.6, 1.6), len(x)))
    tilt = torch.tensor(tilts)[torch.randint(len(tilts), (len(x), 1))]
    x, y = _rotated(x, y, tilt + 0.25 * noise(x, 1))
    return torch.stack([x, -y], -1)


def _rotated(first: Tensor, second: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return first * angle.cos() - second * angle.sin(), first * angle.sin() + second * angle.cos()
