"""What the dictionary's encoder reads of a sign: each hand's shape and place, as if it were the right hand.

Here the coordinates come first and the batch last, so that every operation runs along a long, contiguous axis.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import INDEX_KNUCKLE, LITTLE_KNUCKLE, MIDDLE_KNUCKLE, WRIST

SHAPE_SIZE, PLACE_SIZE = 264, 181
_SPANNED = torch.tensor([0, 4, 8, 12, 16, 20, 5, 17, 6, 10])[torch.triu_indices(10, 10, 1)]
_EVERY_TIP = slice(0, None, 4)  # and the wrist


class Sign(NamedTuple):
    """The left side is mirrored."""

    hands: Tensor  # (xyz, 21, side, time, batch)
    nose: Tensor  # (xy, 1, side, time, batch)
    is_up: Tensor  # (side, time, batch)

    @classmethod
    def of(cls, inputs: Tensor) -> "Sign":
        planes = inputs[..., : HAND_POINTS + 1, :].permute(4, 3, 2, 1, 0).contiguous()
        points = left_mirrored(planes[:3])
        return cls(points[:, :HAND_POINTS], points[:2, HAND_POINTS:], planes[3, 0])

    def inputs(self) -> Tensor:
        points = left_mirrored(torch.cat([self.hands, pad(self.nose, (0,) * 9 + (1,))], 1))
        return torch.cat([points, self.is_up.expand_as(points[:1])]).permute(4, 3, 2, 1, 0)


def left_mirrored(points: Tensor) -> Tensor:
    return points * points.new_tensor([[-1, 1], [1, 1], [1, 1]])[: len(points), None, :, None, None]


def norm(vectors: Tensor) -> Tensor:
    return vectors.square().sum(0).clamp(min=1e-8).sqrt()  # ONNX's optimiser would drop so small an addend


def palm(hands: Tensor) -> Tensor:
    return (hands[:, :1] + hands[:, INDEX_KNUCKLE::4].sum(1, keepdim=True)) / 5


def mean_while_up(values: Tensor, is_up: Tensor) -> Tensor:
    return (values * is_up).sum(-2, keepdim=True) / (is_up.sum(-2, keepdim=True) + 1e-3)


def transformed(matrix: Tensor, vectors: Tensor) -> Tensor:
    """(rows, columns, ...) times (columns, ...)"""
    product = matrix[:, 0] * vectors[0]
    for column in range(1, len(vectors)):
        product = product.addcmul(matrix[:, column], vectors[column])
    return product


def sign_features(sign: Sign) -> Tensor:
    """(batch, side, time, shape and then place), and zero while a hand is not raised."""
    shape, size = _shape(sign)
    features = torch.cat([part.flatten(0, -4) for part in (*shape, *_place(sign, size))]) * sign.is_up
    return features.permute(3, 1, 2, 0).contiguous()


def _shape(sign: Sign) -> tuple[list[Tensor], Tensor]:
    fingers = sign.hands[:, 1:].unflatten(1, (5, 4))
    bones = fingers - torch.cat([sign.hands[:, :1, None].expand_as(fingers[:, :, :1]), fingers[:, :, :3]], 2)
    lengths = norm(bones)
    size = 3 * lengths.mean((0, 1)) + 1e-4
    directions, local = bones / (lengths + size / 30), (sign.hands - palm(sign.hands)) / size
    first, second = (local.index_select(1, points) for points in _SPANNED.to(local.device))
    bends = (directions[:, :, 1:] * directions[:, :, :-1]).sum(0)
    index, along, little = (local[:, k] - local[:, WRIST] for k in (INDEX_KNUCKLE, MIDDLE_KNUCKLE, LITTLE_KNUCKLE))
    facing, along = (vector / norm(vector) for vector in (_cross(index, little), along))
    # In the palm's own frame, a handshape is the same however it is turned.
    unturned = transformed(torch.stack([along, facing, _cross(along, facing)])[:, :, None], directions.flatten(1, 2))
    change = _steps(local[:, _EVERY_TIP], sign.is_up)
    return [
        directions,
        local,
        2 * facing,
        1.5 * (norm(first - second) - 1),
        2 * bends - 1.2,
        unturned,
        2 * change,
    ], size


def _place(sign: Sign, size: Tensor) -> list[Tensor]:
    tips, is_up = sign.hands[:2, _EVERY_TIP], sign.is_up
    others, are_both_up = torch.stack([-tips[0], tips[1]]).flip(2), is_up * is_up.flip(0)
    from_nose, steps = tips - sign.nose, is_up.shape[1]
    # A soft grid over the face and neck, where a small distance makes another sign.
    grid = torch.linspace(-1, 1, 5, device=tips.device).view(5, 1, 1, 1, 1)
    across, down = ((-(from_nose[k, 1:4] / width - 2 * grid).square()).exp() for k, width in enumerate((0.15, 0.2)))
    return [
        1.5 * tips,
        2 * (3 * from_nose).tanh(),
        3 * (-3 * norm(from_nose)).exp(),
        2 * across[:, None] * down,
        torch.stack([is_up, are_both_up, torch.linspace(-1, 1, steps, device=tips.device)[:, None] * is_up]),
        3 * (tips - mean_while_up(tips, is_up)),
        2 * (0.3 * steps * _steps(tips, is_up)).tanh(),
        (2 * (tips - others)).tanh() * are_both_up,
        1.5 * (-4 * norm(tips[:, :, None] - others[:, None])).exp() * are_both_up,
        4 * (size.log() - mean_while_up(size.log(), is_up)).clamp(-0.5, 0.5)[None],  # towards the camera
    ]


def _steps(points: Tensor, is_up: Tensor) -> Tensor:
    return pad((points[..., 1:, :] - points[..., :-1, :]) * is_up[:, 1:] * is_up[:, :-1], (0, 0, 1, 0))


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])
