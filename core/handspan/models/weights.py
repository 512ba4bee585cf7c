"""Weights on disk, always as safetensors."""

import json
import pickle
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from handspan.errors import HandspanError
from handspan.storage import write_atomically


def write_tensors(path: Path, tensors: dict[str, Tensor], notes: Any = None) -> None:
    contiguous = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(contiguous, {"notes": json.dumps(notes)}))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safe_open(path, "pt") as file:
            # Cloned, or they would keep the file mapped, and Windows could not replace it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
            return tensors, json.loads((file.metadata() or {}).get("notes", "null"))
    except (SafetensorError, OSError, ValueError) as error:
        raise HandspanError(f"{path} is missing or damaged.") from error


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def read_pretrained(path: Path) -> dict[str, Tensor]:
    """A Handspan model's weights, or a torch checkpoint's. Loading never runs code from the file."""
    if path.suffix == ".safetensors":
        tensors = read_tensors(path)[0]
        return under("network.", tensors) or tensors
    try:
        content = torch.load(path, "cpu", weights_only=True)
        weights = content.get("state_dict", content)
        return {name.removeprefix("module.").removeprefix("backbone."): value for name, value in weights.items()}
    except (pickle.UnpicklingError, RuntimeError, OSError, EOFError, AttributeError, KeyError, IndexError) as error:
        raise HandspanError(f"{path} is not a checkpoint of plain weights.") from error
