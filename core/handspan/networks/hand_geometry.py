"""A hand's shape apart from its place, size and tilt. Hands are (..., 21, xy), and all zero when missing."""

import torch
from torch import Tensor

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import FINGERS, FINGERTIPS, MIDDLE_KNUCKLE, PALM, WRIST
from handspan.networks.geometry import flip_x, length

# For each point, the one before it on the way to the wrist.
PARENTS = [WRIST, *(point for joints in FINGERS.values() for point in (WRIST, *joints[:-1]))]
KNUCKLES = list(PALM[1:])
CONTACTS = [WRIST, MIDDLE_KNUCKLE, *FINGERTIPS]  # where two hands may meet
# Fingertips say most about a shape; the joints below mostly say whose hand it is.
_JOINT_WEIGHTS = (0.1, 0.3, 0.4, 0.6)
_TILT_WEIGHT = 0.6


def centre_and_size(hands: Tensor) -> tuple[Tensor, Tensor]:
    """The palm's centre and the points' root-mean-square distance from it, shaped to broadcast."""
    centre = hands[..., list(PALM), :].mean(-2, keepdim=True)
    return centre, ((hands - centre).square().sum((-2, -1), keepdim=True) / HAND_POINTS).sqrt().clamp(min=1e-9)


def normalised(hands: Tensor) -> Tensor:
    centre, size = centre_and_size(hands)
    return (hands - centre) / size


def pointing(hands: Tensor) -> Tensor:
    """(..., 1, xy): the unit vector from the wrist to the knuckles."""
    direction = hands[..., KNUCKLES, :].mean(-2, keepdim=True) - hands[..., :1, :]
    return direction / length(direction)[..., None].clamp(min=1e-9)


def turned(points: Tensor, by: Tensor) -> Tensor:
    """The complex product: rotated by the angle of `by`, and scaled by its length."""
    x, y, cos, sin = points[..., 0], points[..., 1], by[..., 0], by[..., 1]
    return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)


def upright(hands: Tensor, direction: Tensor) -> Tensor:
    """Turned so that `direction` points up the picture."""
    return turned(hands, -direction.flip(-1))


def finger_shapes(hands: Tensor) -> Tensor:
    """(..., 5 fingers, 8). Scaled by the length of its bones, so bending one finger does not move the others."""
    size = length(hands - hands[..., PARENTS, :]).sum(-1)[..., None, None].clamp(min=1e-9) / 8
    shape = upright(hands - hands[..., KNUCKLES, :].mean(-2, keepdim=True), pointing(hands)) / size
    return (shape[..., 1:, :].unflatten(-2, (5, 4)) * hands.new_tensor(_JOINT_WEIGHTS)[:, None]).flatten(-2)


def describe_hands(hands: Tensor) -> Tensor:
    """(batch, 1 or 2, 21, xy) -> (batch, alternatives, size): as seen and mirrored, with either hand first."""
    views = torch.stack([hands, flip_x(hands)], 1)
    if hands.shape[1] == 2:
        swapped = torch.where(hands[:, 1].flatten(1).any(1)[:, None, None, None, None], views.flip(2), views)
        views = torch.cat([views, swapped], 1)
    parts = [finger_shapes(views).flatten(2), _TILT_WEIGHT * pointing(views).flatten(2)]
    if hands.shape[1] == 2:
        centre, size = centre_and_size(views)
        is_there = views[:, :, 1:].flatten(3).any(-1)
        parts = [part * 0.7 for part in parts]
        parts.append(0.3 * ((centre[:, :, 1] - centre[:, :, 0]) / size[:, :, 0]).flatten(2) * is_there)
    return torch.cat(parts, -1)
