"""Muon (Jordan et al., 2024): momentum, made orthogonal, for the hidden layers' matrices. AdamW trains the rest."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from handspan.devices import has_bfloat16
from handspan.networks.base import Network

_MOMENTUM = 0.95
_ADAM_SIZE = 0.2  # the root mean square of a usual AdamW update, so that one learning rate suits both
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NARROWEST = 16


class Muon(torch.optim.AdamW):
    """torch's own always works in bfloat16, which most CPUs only emulate, and takes nothing but matrices."""

    def __init__(self, network: Network, **settings: Any) -> None:
        super().__init__(network.parameters(), **settings)
        head = set(network.head.modules())
        layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear) and layer not in head]
        self._matrices = [layer.weight for layer in layers if min(layer.weight.shape) > _NARROWEST]
        self._precision = torch.bfloat16 if has_bfloat16(next(network.parameters()).device) else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        rate, decay = (self.param_groups[0][name] for name in ("lr", "weight_decay"))
        for matrix in self._matrices:
            if matrix.grad is None:
                continue
            if not (state := self.state[matrix]):
                state.update(
                    step=matrix.new_zeros(()), momentum=torch.zeros_like(matrix)
                )  # AdamW loads none without a step
            ahead = matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            size = _ADAM_SIZE * math.sqrt(max(matrix.shape))
            matrix.mul_(1 - rate * decay).sub_(_orthogonalised(ahead.to(self._precision)), alpha=rate * size)
            matrix.grad = None
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
