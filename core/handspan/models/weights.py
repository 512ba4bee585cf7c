"""Weights on disk, always as safetensors."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from handspan.errors import HandspanError
from handspan.storage import write_atomically

_STEP = ".step"


def write_tensors(path: Path, tensors: dict[str, Tensor], notes: Any = None) -> None:
    contiguous = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(contiguous, {"notes": json.dumps(notes)}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safe_open(path, "pt") as file:
            # Cloned, or they would keep the file mapped, and Windows could not replace it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
            for name in [name for name in tensors if name + _STEP in tensors]:
                tensors[name] = tensors[name] * tensors.pop(name + _STEP).float()
            return tensors, json.loads((file.metadata() or {}).get("notes", "null"))
    except (SafetensorError, OSError, ValueError) as error:
        raise HandspanError(f"{path} is missing or damaged.") from error


def quantised(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each row of a matrix as bytes, with the size of their step. `read_tensors` gives the matrices back."""
    stored = dict(tensors)
    for name, matrix in tensors.items():
        if matrix.is_floating_point() and matrix.dim() > 1 and matrix.numel():
            stored[name + _STEP] = step = (matrix.abs().amax(-1, keepdim=True) / 127).bfloat16()
            # A row of zeros, or of infinities, is all in its step.
            stored[name] = (matrix / step).nan_to_num(1).round().clamp(-127, 127).to(torch.int8)
    return stored


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
