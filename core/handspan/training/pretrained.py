"""Starting from another model's weights, or from a torch checkpoint's. Loading never runs code from the file."""

import pickle
from pathlib import Path

import torch
from torch import Tensor

from handspan.errors import HandspanError
from handspan.models.config import RunConfig
from handspan.models.weights import read_tensors, under
from handspan.networks.base import Network
from handspan.networks.parts import Adapting


def read_pretrained(path: Path) -> dict[str, Tensor]:
    if path.suffix == ".safetensors":
        tensors = read_tensors(path)[0]
        return under("network.", tensors) or tensors
    try:
        content = torch.load(path, "cpu", weights_only=True)
        weights = content.get("state_dict", content)
        return {name.removeprefix("module.").removeprefix("backbone."): value for name, value in weights.items()}
    except (pickle.UnpicklingError, RuntimeError, OSError, EOFError, AttributeError, KeyError, IndexError) as error:
        raise HandspanError(f"{path} is not a checkpoint of plain weights.") from error


def start_from(network: Network, config: RunConfig) -> None:
    """All but the output layer."""
    weights = read_pretrained(Path(config.recipe.init))
    try:
        weights = network.own_weights(weights) if isinstance(network, Adapting) else weights
        body = {name: value for name, value in weights.items() if not name.startswith("head.")}
        network.load_state_dict(body | network.head.state_dict(prefix="head."))
    except (RuntimeError, KeyError) as error:
        raise HandspanError(f"The weights in {config.recipe.init} do not fit {config.recipe.name}.") from error
