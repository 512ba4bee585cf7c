import torch
from torch import Tensor, nn
from torch.nn import functional


class TemporalBlock(nn.Module):
    """Over (batch, ..., time, width): mixes each channel with its neighbours in time, then with the other channels."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        self.taps = nn.Parameter(0.5 * torch.randn(3, width))
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        now, gap, taps = self.norm(x), self.dilation, self.taps.to(x.dtype)
        before, after = functional.pad(now, (0, 0, gap, -gap)), functional.pad(now, (0, 0, -gap, gap))
        change = self.mix((now * taps[1]).addcmul(before, taps[0]).addcmul(after, taps[2]))
        return x + stochastic_depth(change, self.training)


def stochastic_depth(change: Tensor, is_training: bool) -> Tensor:
    """In training, a tenth of the samples skip the block."""
    if not is_training:
        return change
    return change * functional.dropout(change.new_ones(len(change), *[1] * (change.dim() - 1)), 0.1)
