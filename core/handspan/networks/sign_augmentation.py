"""The ways in which a stranger's sign differs: its pace, the turn of the hands, the path, the camera, a hand less."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from handspan.networks.sign_features import Sign, left_mirrored, mean_while_up, norm, palm, transformed

_MOST_TRIMMED = 0.18  # from either end
_LOST_SHARE, _LOST_STEPS = 0.07, 3
# In shoulder widths. A hand that stays this low, and this far below the other, may only be lying there.
_LOW_HAND, _BELOW_THE_OTHER = 0.6, 0.3
_SAME_SHAPE, _SAME_PLACE = 0.1, 0.3
_UNLIKE_SHARE = 0.25  # a sign whose hands differ loses its lower one this much less often


def augmented(inputs: Tensor, steps: int, one_handed: float) -> Tensor:
    """At `steps` moments. Of the signs that both hands make alike, the share `one_handed` loses a hand."""
    sign = Sign.of(_retimed(inputs, steps))
    moved = _distorted(sign)
    return moved._replace(is_up=sign.is_up * _kept_hands(sign, one_handed)).inputs()


def _retimed(inputs: Tensor, steps: int) -> Tensor:
    count, device = len(inputs), inputs.device
    speeds = interpolate(0.5 * torch.randn(count, 1, 4, device=device), steps, mode="linear", align_corners=True)
    pace = speeds[:, 0].exp().cumsum(1)
    pace = (pace - pace[:, :1]) / (pace[:, -1:] - pace[:, :1])
    late, early = _MOST_TRIMMED * torch.rand(2, count, 1, device=device)
    moments = ((late + (1 - late - early) * pace) * (inputs.shape[1] - 1)).round().long()
    return inputs[torch.arange(count, device=device)[:, None], moments]


def _distorted(sign: Sign) -> Sign:
    def noise(size: float, *shape: int) -> Tensor:
        """The same throughout each sign."""
        return size * torch.randn(*shape, 1, sign.is_up.shape[-1], device=sign.is_up.device)

    eye = torch.eye(3, device=sign.is_up.device).view(3, 3, 1, 1, 1, 1)
    spin = noise(0.177, 3, 3, 1, 2)
    spin = spin - spin.transpose(0, 1)
    turn = eye + spin + (spin[:, :, None] * spin).sum(1) / 2 + noise(0.08, 3, 3, 1, 2)  # nearly a rotation
    path = palm(sign.hands)
    shapes = transformed(turn, sign.hands - path) + noise(0.007, 3, 21, 2)
    path = mean_while_up(path, sign.is_up).lerp(path, noise(0.2, 3, 1, 1).exp()) + noise(0.03, 3, 1, 2)
    hands = shapes + path
    # The shoulders are found less exactly than the face.
    seen = left_mirrored(torch.cat([hands[:2], sign.nose], 1)) + noise(0.06, 2, 1, 1)
    seen = left_mirrored(transformed(eye[:2, :2] + noise(0.12, 2, 2, 1, 1), seen))
    return Sign(torch.cat([seen[:, :-1], hands[2:]]), seen[:, -1:], sign.is_up)


def _kept_hands(sign: Sign, one_handed: float) -> Tensor:
    (sides, steps, count), chance = sign.is_up.shape, partial(torch.rand, device=sign.is_up.device)
    highest = (palm(sign.hands)[1, 0] + 9 * (1 - sign.is_up)).amin(1)
    is_idle = (highest > _LOW_HAND) & (highest > highest.flip(0) + _BELOW_THE_OTHER) & (chance(count) < 0.5)
    is_alike = _is_symmetric(sign)
    lowness = highest + 0.3 * chance(sides, count) * is_alike
    share = one_handed * torch.where(is_alike, 1, _UNLIKE_SHARE)
    is_busy = (chance(count) < share) & (lowness > lowness.flip(0))
    is_lost = chance(sides, -(-steps // _LOST_STEPS), count) < _LOST_SHARE
    return ~((is_idle | is_busy)[:, None] | is_lost.repeat_interleave(_LOST_STEPS, 1)[:, :steps])


def _is_symmetric(sign: Sign) -> Tensor:
    both, centres = sign.is_up.prod(0), palm(sign.hands[:2])
    shape_gap, place_gap = (
        mean_while_up(norm(points[:, :, 0] - points[:, :, 1]).mean(0), both)[0]
        for points in (sign.hands[:2, 4::4] - centres, centres)
    )
    return (both.sum(0) > 0.6 * sign.is_up.amax(0).sum(0)) & (shape_gap < _SAME_SHAPE) & (place_gap < _SAME_PLACE)
