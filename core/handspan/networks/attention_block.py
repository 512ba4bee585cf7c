from torch import Tensor, nn

from handspan.networks.temporal_block import stochastic_depth

_HEADS = 4


class AttentionBlock(nn.Module):
    """Over (batch, side, time, width): each moment draws on the others, of its own hand or of `both_sides`."""

    def __init__(self, width: int, both_sides: bool) -> None:
        super().__init__()
        self.both_sides, inner = both_sides, _HEADS * (width // 8)
        self.norm = nn.LayerNorm(width)
        self.projection = nn.Linear(width, 3 * inner)
        self.output = nn.Linear(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(1, 2) if self.both_sides else x.flatten(0, 1)
        queries, keys, values = self.projection(self.norm(tokens)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        weights = (queries @ keys.mT * keys.shape[-1] ** -0.5).softmax(-1)
        change = self.output((weights @ values).transpose(1, 2).flatten(2)).reshape_as(x)
        return x + stochastic_depth(change, self.training)
