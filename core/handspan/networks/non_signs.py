"""Made-up hands that are no sign in a dataset, so that a network can learn to say so.

Real hands get fingers from other hands, or fingers stretched out, or are turned over. Whatever still resembles
the dataset is thrown away, since it may well be one of its signs.
"""

import math

import torch
from torch import Tensor

from handspan.networks.geometry import chance, flip_x, length, noise
from handspan.networks.hand_geometry import KNUCKLES, finger_shapes, normalised, pointing, turned, upright

# From the first joint of each finger to the others, in palm lengths.
_REACH = ((0.33, 0.62, 0.88), (0.4, 0.65, 0.86), (0.44, 0.72, 0.95), (0.41, 0.67, 0.89), (0.33, 0.53, 0.72))
# How far each leans towards the thumb's side when the hand is spread, in radians.
_SPREAD = (0.95, 0.22, 0.0, -0.2, -0.5)
_UNLIKE = 0.3
_MOST_REFERENCES = 4000


def non_signs(hands: Tensor, count: int) -> Tensor:
    """`hands` is (samples, 21, xy)."""
    hands = normalised(hands[torch.randperm(len(hands))[:_MOST_REFERENCES]])
    thumb_side = upright(hands, pointing(hands))[:, [5, 17], 0].diff()[..., None] < 0
    hands = torch.where(thumb_side, hands, flip_x(hands))  # index finger on the right

    def drawn() -> tuple[Tensor, Tensor]:
        chosen = hands[torch.randint(len(hands), (2 * count,))]
        level = upright(chosen, pointing(chosen))
        level = level - level[:, :1]
        palm = length(level[:, KNUCKLES].mean(1)).maximum(length(level[:, 5] - level[:, 17]) * 1.3)
        return level / palm[:, None, None].clamp(min=1e-3), pointing(chosen)

    made, direction = drawn()
    fingers = made[:, 1:].unflatten(1, (5, 4))
    donor = drawn()[0][:, 1:].unflatten(1, (5, 4))
    share = torch.rand(len(made), 2, 1, 1, 1, device=made.device)
    draws = torch.rand(len(made), 2, 5, 1, 1, device=made.device)
    borrowed, stretched = (draws < share * made.new_tensor([0.6, 1])[:, None, None, None] ** 2).unbind(1)
    is_thumb_gesture = chance(fingers, 0.25)
    stretched = torch.where(is_thumb_gesture, torch.arange(5, device=made.device)[:, None, None] == 0, stretched)
    fingers = torch.where(borrowed & ~is_thumb_gesture, donor - donor[:, :, :1] + fingers[:, :, :1], fingers)
    fingers = torch.where(stretched, _stretched(fingers), fingers)
    made = turned(torch.cat([made[:, :1], fingers.flatten(1, 2)], 1), _any_tilt(direction, is_thumb_gesture[:, 0]))
    return made[_distance_to(hands, made) > _UNLIKE][:count]


def _stretched(fingers: Tensor) -> Tensor:
    spread = 0.3 + 1.1 * torch.rand(len(fingers), 1, device=fingers.device)
    spread = torch.cat([1 + 0.2 * noise(fingers, 1), spread.expand(-1, 4)], 1)
    lean = fingers.new_tensor(_SPREAD) * spread + 0.07 * noise(fingers, 5)
    along = torch.stack([lean.sin(), -lean.cos()], -1)[:, :, None]
    reach = fingers.new_tensor(_REACH)[..., None] * (1 + 0.08 * noise(fingers, 1, 1, 1))
    return torch.cat([fingers[:, :, :1], fingers[:, :, :1] + along * reach], 2)


def _any_tilt(direction: Tensor, is_thumb_gesture: Tensor) -> Tensor:
    """Mostly back to how the hand was; or sideways, as for a thumb up or down; or hanging."""
    angle = torch.atan2(direction[..., :1], -direction[..., 1:])
    angle = torch.where(chance(angle, 0.15), math.pi + 0.5 * noise(angle, 1, 1), angle)
    sideways = torch.where(chance(angle, 0.75), -1.25, 1.8) + 0.3 * noise(angle, 1, 1)
    angle = torch.where(is_thumb_gesture, sideways, angle)
    return torch.cat([angle.cos(), angle.sin()], -1)


def _distance_to(references: Tensor, hands: Tensor) -> Tensor:
    """By the finger, or the tilt, that differs most: one finger is enough to make another sign."""
    references = torch.cat([references, flip_x(references)])
    ours, theirs = ([*finger_shapes(x).unbind(1), 0.55 * pointing(x)[:, 0]] for x in (hands, references))
    # Not the very nearest, which may be a mislabelled row.
    neighbour = 1 + len(references) // 1000
    nearest = []
    for rows in torch.arange(len(hands)).split(256):
        apart = torch.cdist(ours[0][rows], theirs[0])
        for our_part, their_part in zip(ours[1:], theirs[1:], strict=True):
            apart = apart.maximum(torch.cdist(our_part[rows], their_part))
        nearest.append(apart.topk(neighbour, largest=False).values[:, -1])
    return torch.cat(nearest)
