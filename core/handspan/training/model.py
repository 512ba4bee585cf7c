"""A trained network with its labels and calibration: what a finished run's folder holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from handspan.datasets import Sample
from handspan.errors import HandspanError
from handspan.networks import build_network
from handspan.networks.base import Network
from handspan.training.calibration import Calibration
from handspan.training.checkpoints import read_tensors, under, write_tensors
from handspan.training.runs import WEIGHTS, RunConfig, read_config

# Made-up non-signs only resemble real ones, so a network's "none of these" is heeded well before it is a majority.
_NO_SIGN = 0.3


class Outputs(NamedTuple):
    logits: Tensor  # (batch, classes)
    no_sign: Tensor  # (batch,): the network's own chance that this is none of them
    descriptions: Tensor


class Scores(NamedTuple):
    logits: Tensor
    probabilities: Tensor  # calibrated
    is_known: Tensor
    placed: Tensor  # (batch, alternatives, size), in the space of the calibration's prototypes


def network_outputs(network: Network, inputs: Tensor) -> Outputs:
    logits, embeddings = network.predict(inputs)
    no_sign = 1 - logits.softmax(1)[:, : network.classes].sum(1)
    return Outputs(logits[:, : network.classes], no_sign, network.describe(inputs, embeddings))


@torch.inference_mode()
def run_network(network: Network, batches: Iterable[Tensor]) -> Outputs:
    rows = [[x.cpu() for x in network_outputs(network, inputs)] for inputs in batches]
    return Outputs(*(rows[0] if len(rows) == 1 else map(torch.cat, zip(*rows, strict=True))))


def marks(samples: Sequence[Sample]) -> Tensor:
    """31 bits of each sample's digest: enough to notice training data in a test, and too little to reveal it."""
    return torch.tensor([int(sample.key[:8], 16) >> 1 for sample in samples], dtype=torch.int32)


@dataclass(frozen=True)
class Model:
    config: RunConfig
    network: Network
    calibration: Calibration
    trained_on: Tensor  # the marks of its training and validation samples

    @property
    def labels(self) -> list[str]:
        return self.config.labels

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def score(self, batches: Iterable[Tensor]) -> Scores:
        return self.judge(run_network(self.network, batches))

    def judge(self, outputs: Outputs) -> Scores:
        logits, no_sign, descriptions = outputs
        placed = self.calibration.placed(descriptions)
        distances = self.calibration.distances(placed, logits.argmax(1))
        probabilities = (self.calibration.tempered(logits, distances) / self.calibration.temperature).softmax(1)
        is_near = distances <= self.calibration.reach
        return Scores(logits, probabilities, is_near & (no_sign < _NO_SIGN), placed)

    def save(self, path: Path, notes: object = None) -> None:
        calibration = {f"calibration.{name}": tensor for name, tensor in self.calibration.tensors().items()}
        write_tensors(
            path, self.network.state_dict(prefix="network.") | calibration | {"trained_on": self.trained_on}, notes
        )

    @classmethod
    def load(cls, folder: Path, device: torch.device | str = "cpu") -> "Model":
        config = read_config(folder)
        tensors = read_tensors(folder / WEIGHTS)[0]
        try:
            network = build_network(config.recipe, len(config.labels))
            network.load_state_dict(under("network.", tensors))
            calibration = Calibration(**under("calibration.", tensors))
            return cls(config, network.to(device).eval(), calibration, tensors["trained_on"])
        except (RuntimeError, KeyError, TypeError) as error:
            raise HandspanError(f"The weights in {folder} do not fit its config.json.") from error
