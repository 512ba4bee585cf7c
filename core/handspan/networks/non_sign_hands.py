"""Made-up hands that are no sign in a dataset, so that a network can learn to say so.

There are everyday gestures, hands posed at random, and real hands with fingers from other hands, or with the thumb up,
or turned over. Whatever resembles the dataset is thrown away, since it may well be one of its signs.
"""

import math

import torch
from torch import Tensor

from handspan.networks.geometry import chance, flip_x, length, noise
from handspan.networks.hand_geometry import KNUCKLES, finger_shapes, normalised, pointing, turned, upright
from handspan.networks.posed_hands import GESTURES, any_gesture, posed

_THUMB_REACH = (0.0, 0.33, 0.62, 0.88)  # from its first joint, in palm lengths
_UNLIKE = 0.5
_MOST_REFERENCES = 3000
_VIEWS_OF_A_POSE = 12


def non_sign_hands(hands: Tensor, count: int, are_asl_letters: bool) -> Tensor:
    """Up to `count`. `hands` is (samples, 21, xy)."""
    hands = normalised(hands[torch.randperm(len(hands))[:_MOST_REFERENCES]])
    third = count // 3
    gestures = torch.cat([posed(gesture, third // len(GESTURES)) for gesture in GESTURES])
    at_random = torch.cat([posed(any_gesture(), _VIEWS_OF_A_POSE) for _ in range(third // _VIEWS_OF_A_POSE)])
    doubtful = [at_random, _altered(hands, 2 * third)]
    # No gesture is an ASL letter, though some are as close to one as four is to B.
    certain, doubtful = ([gestures], doubtful) if are_asl_letters else ([], [gestures, *doubtful])
    return torch.cat([*certain, *(made[_distance_to(hands, made) > _UNLIKE][:third] for made in doubtful)])


def _altered(hands: Tensor, count: int) -> Tensor:
    thumb_side = upright(hands, pointing(hands))[:, [5, 17], 0].diff()[..., None] < 0
    hands = torch.where(thumb_side, hands, flip_x(hands))  # index finger on the right

    def drawn() -> tuple[Tensor, Tensor]:
        chosen = hands[torch.randint(len(hands), (count,))]
        level = upright(chosen, pointing(chosen))
        level = level - level[:, :1]
        palm = length(level[:, KNUCKLES].mean(1)).maximum(length(level[:, 5] - level[:, 17]) * 1.3)
        return level / palm[:, None, None].clamp(min=1e-3), pointing(chosen)

    made, direction = drawn()
    fingers, donor = (hand[:, 1:].unflatten(1, (5, 4)) for hand in (made, drawn()[0]))
    is_thumb_gesture = chance(made, 0.25)
    is_borrowed = (torch.rand(count, 5, 1, 1) < 0.6 * torch.rand(count, 1, 1, 1)) & ~is_thumb_gesture[:, None]
    fingers = torch.where(is_borrowed, donor - donor[:, :, :1] + fingers[:, :, :1], fingers)
    fingers[:, 0] = torch.where(is_thumb_gesture, _stuck_out(fingers[:, 0]), fingers[:, 0])
    return turned(torch.cat([made[:, :1], fingers.flatten(1, 2)], 1), _any_tilt(direction, is_thumb_gesture))


def _stuck_out(thumbs: Tensor) -> Tensor:
    lean = 0.95 + 0.2 * noise(thumbs, 1)
    reach = torch.tensor(_THUMB_REACH)[:, None] * (1 + 0.08 * noise(thumbs, 1, 1))
    return thumbs[:, :1] + torch.stack([lean.sin(), -lean.cos()], -1) * reach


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
