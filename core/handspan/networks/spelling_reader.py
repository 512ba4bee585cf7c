"""The part of a network that reads spelling: the hands at each step of a steady clock, to what they show there.

It looks a fixed number of steps back and ahead, and keeps no other state, so an hour-long stream is read as a short
one is. The newest steps are read with nothing ahead of them, and again as more arrive.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import PALM
from handspan.networks.geometry import flip_x, length
from handspan.networks.hand_geometry import CONTACTS, PARENTS, centre_and_size, pointing, upright
from handspan.spelling_symbols import MARKS


class Reader(nn.Module):
    _pairs: Tensor

    def __init__(self, letters: int, width: int, dilations: tuple[int, ...], hands: int = 1) -> None:
        super().__init__()
        self.hands, self.context, self._dilations = hands, sum(dilations), dilations
        first, second = torch.eye(HAND_POINTS)[torch.triu_indices(HAND_POINTS, HAND_POINTS, 1)]
        self.register_buffer("_pairs", (first - second).T.contiguous(), persistent=False)
        size = self.features(torch.zeros(1, 1, hands, HAND_POINTS, 2)).shape[-1]
        wide = width * 3 // 2
        self.encoder = nn.Sequential(nn.Linear(size, wide), nn.LayerNorm(wide), nn.GELU(), nn.Linear(wide, width))
        self.blocks = nn.Sequential(*(_Block(width, dilation) for dilation in dilations))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, letters + MARKS))

    def features(self, hands: Tensor) -> Tensor:
        """(batch, steps, hands, 21, xy), all zero where there is no hand -> (batch, steps, hands, features)."""
        is_there = (hands.abs().sum((3, 4)) > 0)[..., None]
        centre, size = centre_and_size(hands)
        shape = (hands - centre) / size
        level = upright(shape, pointing(shape))
        bones = (level - level[..., PARENTS, :])[..., 1:, :]
        gaps = ((shape[..., 0] @ self._pairs).square() + (shape[..., 1] @ self._pairs).square()).sqrt()
        palm = length(hands[..., list(PALM), :] - centre).amax(3, keepdim=True).clamp(min=1e-9)
        motion = torch.cat([(centre - _earlier(centre))[..., 0, :] / palm, (palm / _earlier(palm)).log()], 3)
        motion = motion * (is_there & _earlier(is_there))
        parts = [shape, level, 1.5 * bones / (length(bones)[..., None] + 0.1), gaps - 1.2]
        # Twice: for the small movement of a double letter, and for the large one of a hand that is lowered.
        parts += [4 * (5 * motion).tanh(), 4 * motion.tanh(), torch.ones_like(palm)]
        if self.hands == 2:
            parts.append(_meeting(((hands.flip(2) - centre) / size), shape) * is_there.flip(2))
        return torch.cat([part.flatten(3) for part in parts], 3) * is_there

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.blocks(self.encode(features)))

    def both_views(self, hands: Tensor) -> Tensor:
        """The features of (steps, hands, 21, xy), as seen and mirrored, so that either hand may lead."""
        return self.features(torch.stack([hands, flip_x(hands)]))

    def encode(self, features: Tensor) -> Tensor:
        """Two hands share the weights and are added up, so their order does not matter."""
        return self.encoder(features).sum(2)

    def probabilities(self, encoded: Tensor) -> Tensor:
        """(views, steps, width) -> (steps, letters and marks)."""
        return self.head(self.blocks(encoded)).mean(0).softmax(1)

    def advance(self, memory: list[Tensor], encoded: Tensor) -> Tensor:
        """`probabilities` of a stream's new steps, and of the `context` before them, which they may have changed.

        `memory` starts empty, and keeps the latest input to each block, so that only what has changed is worked out.
        """
        changed, new = encoded, encoded.shape[1]
        if not memory:
            memory += [encoded[:, :0]] * len(self.blocks)
        for place, (block, dilation) in enumerate(zip(self.blocks, self._dilations, strict=True)):
            kept = max(0, memory[place].shape[1] - (changed.shape[1] - new))
            memory[place] = torch.cat([memory[place][:, max(0, kept - 2 * dilation) : kept], changed], 1)
            changed = block(memory[place])[:, -changed.shape[1] - dilation :]
        return self.head(changed).mean(0).softmax(1)


class _Block(nn.Module):
    """A dilated convolution over time. As one product, it is several times faster on a CPU than Conv1d."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.norm, self.mix = dilation, nn.LayerNorm(width), nn.Linear(3 * width, width)

    def forward(self, steps: Tensor) -> Tensor:
        now, dilation = gelu(self.norm(steps)), self.dilation
        padded = pad(now, (0, 0, dilation, dilation))
        return steps + self.mix(torch.cat([padded[:, : -2 * dilation], now, padded[:, 2 * dilation :]], 2))


def _meeting(other: Tensor, own: Tensor) -> Tensor:
    """Where the other hand is, and which points touch. Both are (..., 21, xy), in the own hand's place and size."""
    other, own = other[..., CONTACTS, :], own[..., CONTACTS, :]
    apart = length(own[..., None, :] - other[..., None, :, :])
    return torch.cat([4 * (other / 4).tanh().flatten(-2), 5 * (-apart).exp().flatten(-2)], -1)


def _earlier(steps: Tensor) -> Tensor:
    return torch.cat([steps[:, :1], steps[:, :-1]], 1)
