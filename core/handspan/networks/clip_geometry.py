"""A sign as the `motion` network takes it, (batch, moments, left and right, 23 points, xyz and whether it is raised),
and the traits that it reads there."""

import torch
from torch import Tensor
from torch.nn import functional

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import INDEX_KNUCKLE, INDEX_TIP, LITTLE_KNUCKLE, PALM, WRIST
from handspan.networks.geometry import flip_x, length
from handspan.networks.hand_geometry import PARENTS

ELBOW_POINT, NOSE_POINT = HAND_POINTS, HAND_POINTS + 1
# Where each trait lies in what `traits` returns.
SHAPE, PLACE = slice(0, 171), slice(171, 254)
ORIENTATION, HANDSHAPE, LOCATION, MOVEMENT = slice(60, 126), slice(126, 171), slice(171, 199), slice(198, 254)

_TOUCHING = 0.1  # shoulder widths
_SCRATCH = 0.25  # of a clip, spent on the nose
_KEY_POINTS = [0, 4, 8, 12, 20]
_SPANNED = torch.tensor([0, 4, 8, 12, 16, 20, 5, 17, 6, 10])[torch.triu_indices(10, 10, 1)].tolist()


def mirrored(clips: Tensor) -> Tensor:
    return flip_x(clips.flip(2))


def palm_centres(hands: Tensor) -> Tensor:
    """(..., 21, channels) -> (..., 1, channels)"""
    return hands[..., list(PALM), :].mean(-2, keepdim=True)


def nose_touch(clips: Tensor) -> Tensor:
    """(batch,): about the share of each clip that an index fingertip spends on the nose."""
    gap = length(clips[..., INDEX_TIP, :2] - clips[..., NOSE_POINT, :2])
    return ((-(gap / _TOUCHING).square()).exp() * clips[..., INDEX_TIP, 3]).amax(2).mean(1)


def scratch_probability(clips: Tensor, usual_touch: Tensor) -> Tensor:
    """A finger that stays on the nose is scratching it, unless the sign that it is taken for is made there.

    An encoder cannot learn that: augmenting moves a fingertip further than from the nose to the mouth.
    """
    return (25 * (nose_touch(clips) - _SCRATCH - 2 * usual_touch)).sigmoid()


def traits(clips: Tensor) -> Tensor:
    """(batch, moments, 2, 254): of each hand as if it were the right, and zero while it is not raised."""
    x = torch.stack([flip_x(clips[:, :, 0]), clips[:, :, 1]], 2)
    is_up = x[..., 0, 3:]
    return torch.cat([*_shape(x[..., :HAND_POINTS, :3]), *_place(x, is_up)], -1) * is_up


def _shape(hands: Tensor) -> list[Tensor]:
    bones = (hands - hands[..., PARENTS, :])[..., 1:, :]
    lengths = length(bones)[..., None]
    size = 3 * lengths.mean(-2, keepdim=True) + 1e-4
    local = (hands - palm_centres(hands)) / size
    spans = length(local[..., _SPANNED[0], :] - local[..., _SPANNED[1], :])
    edges = (local[..., knuckle, :] - local[..., WRIST, :] for knuckle in (INDEX_KNUCKLE, LITTLE_KNUCKLE))
    facing = functional.normalize(torch.linalg.cross(*edges), dim=-1)
    return [(bones / (lengths + size / 30)).flatten(-2), local.flatten(-2), 2 * facing, 1.5 * (spans - 1)]


def _place(x: Tensor, is_up: Tensor) -> list[Tensor]:
    keys = x[..., _KEY_POINTS, :2]  # (batch, time, side, point, xy)
    others, are_both_up = flip_x(keys.flip(2)), is_up * is_up.flip(2)
    from_nose = keys - x[..., NOSE_POINT:, :2]
    steps = (keys[:, 1:] - keys[:, :-1]).flatten(-2) * is_up[:, 1:] * is_up[:, :-1]
    middle = (keys * is_up[..., None]).sum(1, keepdim=True) / (is_up[..., None].sum(1, keepdim=True) + 1e-3)
    return [
        1.5 * keys.flatten(-2),
        2 * (3 * from_nose).tanh().flatten(-2),
        3 * (-3 * length(from_nose)).exp(),
        2 * (keys[..., 0, :] - x[..., ELBOW_POINT, :2]),
        is_up,
        3 * (keys - middle).flatten(-2),
        2 * (4 * functional.pad(steps, (0, 0, 0, 0, 1, 0))).tanh(),
        (2 * (keys - others).flatten(-2)).tanh() * are_both_up,
        1.5 * (-4 * length(keys[..., None, :] - others[..., None, :, :])).exp().flatten(-2) * are_both_up,
    ]
