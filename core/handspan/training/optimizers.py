import math
from collections.abc import Sequence

import torch

from handspan.networks import Recipe
from handspan.networks.base import Network
from handspan.training.muon import Muon

_WARM_UP = 0.1
_INVERSE_DECAY = 1e-6
_PLATEAU_EPOCHS, _PLATEAU_FACTOR = 3, 0.2


def build_optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    weights, rate, decay = list(network.parameters()), recipe.learning_rate, recipe.weight_decay
    # The fused kernels assume that weights are laid out in the usual order, which C3D's are not.
    fused = all(weight.is_contiguous() for weight in weights)
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(weights, rate, recipe.momentum, weight_decay=decay, fused=fused)
    if recipe.optimizer == "muon":
        return Muon(network, lr=rate, weight_decay=decay, fused=fused)
    adam = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    return adam(weights, rate, eps=1e-7, weight_decay=decay, fused=fused)  # Keras's epsilon


def learning_rate(recipe: Recipe, step: int, steps: int, losses: Sequence[float]) -> float:
    """A function of the run so far, so that resuming needs no scheduler state. `losses` has one per epoch."""
    factor = 1.0
    if recipe.schedule == "cosine":
        done = (step + 1) / (steps + 1)
        factor = min(done / _WARM_UP, (1 + math.cos(math.pi * max(0, done - _WARM_UP) / (1 - _WARM_UP))) / 2)
    elif recipe.schedule == "inverse":
        factor = 1 / (1 + _INVERSE_DECAY * step)
    elif recipe.schedule == "plateau":
        best, flat = math.inf, 0
        for loss in losses:
            best, flat = (loss, 0) if loss < best else (best, flat + 1)
            if flat > _PLATEAU_EPOCHS:
                factor, flat = factor * _PLATEAU_FACTOR, 0
    return recipe.learning_rate * factor
