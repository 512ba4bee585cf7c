"""Starting from another model's weights, or from a torch checkpoint's. Loading never runs code from the file."""

import hashlib
import pickle
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from handspan.errors import HandspanError
from handspan.models.catalog import find_model
from handspan.models.config import CONFIG, WEIGHTS, RunConfig, read_config
from handspan.models.provenance import Provenance
from handspan.models.weights import read_tensors, under
from handspan.networks import Recipe
from handspan.networks.base import Network
from handspan.networks.parts import Adapting


def _read_checkpoint(path: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(path, "cpu", weights_only=True)
        weights = content.get("state_dict", content)
        return {name.removeprefix("module.").removeprefix("backbone."): value for name, value in weights.items()}
    except (pickle.UnpicklingError, RuntimeError, OSError, EOFError, AttributeError, KeyError, IndexError) as error:
        raise HandspanError(f"{path} is not a checkpoint of plain weights.") from error


class Pretrained(NamedTuple):
    weights: dict[str, Tensor]
    digest: str
    trained_on: Provenance
    config: RunConfig | None  # if it is a Handspan model


def _weights_file(name: str) -> Path:
    return Path(name) if Path(name).is_file() else find_model(name) / WEIGHTS


def pretrained_config(name: str) -> RunConfig | None:
    path = _weights_file(name)
    return read_config(path.parent) if path.name == WEIGHTS and path.with_name(CONFIG).exists() else None


def open_pretrained(name: str) -> Pretrained:
    """A file of weights, or a model by any of its names."""
    path = _weights_file(name)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    tensors = read_tensors(path)[0] if path.suffix == ".safetensors" else _read_checkpoint(path)
    return Pretrained(under("network.", tensors) or tensors, digest, Provenance.among(tensors), pretrained_config(name))


def start_from(network: Network, weights: dict[str, Tensor], recipe: Recipe) -> None:
    """All but the output layer."""
    try:
        weights = network.own_weights(weights) if isinstance(network, Adapting) else weights
        body = {name: value for name, value in weights.items() if not name.startswith("head.")}
        network.load_state_dict(body | network.head.state_dict(prefix="head."))
    except (RuntimeError, KeyError) as error:
        raise HandspanError(f"The weights in {recipe.init} do not fit {recipe.name}.") from error
