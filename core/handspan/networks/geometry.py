"""Random distortions that several families share. Points are (..., xy)."""

import torch
from torch import Tensor


def noise(like: Tensor, *shape: int) -> Tensor:
    return torch.randn(len(like), *shape, device=like.device)


def chance(like: Tensor, probability: float) -> Tensor:
    """True for about that share of the batch, shaped to broadcast over `like`."""
    return torch.rand(len(like), *[1] * (like.dim() - 1), device=like.device) < probability


def random_affine(points: Tensor, turn: float, stretch: float) -> Tensor:
    """One rotation and stretch about the origin for each sample. Both are standard deviations."""
    angle, along, across = (noise(points, 3) * points.new_tensor([turn, stretch, stretch])).unbind(1)
    cos, sin = angle.cos(), angle.sin()
    matrix = torch.stack([cos + along, sin + across, across - sin, cos - along], 1).view(-1, 2, 2)
    return (points.reshape(len(points), -1, 2) @ matrix).view(points.shape)


def flip_x(points: Tensor) -> Tensor:
    return torch.cat([-points[..., :1], points[..., 1:]], -1)


def length(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1)
