"""The state that lets an interrupted fit go on."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from handspan.errors import HandspanError
from handspan.models.weights import read_tensors, under, write_tensors


def save_checkpoint(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer, notes: Any) -> None:
    state = optimizer.state_dict()["state"]
    moments = {f"optimizer.{i}.{name}": x for i, values in state.items() for name, x in values.items() if x is not None}
    write_tensors(path, network.state_dict(prefix="network.") | moments, notes)


def load_checkpoint(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> Any:
    """The notes that were saved with it, or None if there is nothing to resume from."""
    try:
        tensors, notes = read_tensors(path)
    except HandspanError:
        return None
    network.load_state_dict(under("network.", tensors))
    state: dict[int, dict[str, Tensor]] = {}
    for key, tensor in under("optimizer.", tensors).items():
        index, name = key.split(".")
        state.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return notes
