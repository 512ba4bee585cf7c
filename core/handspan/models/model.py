"""A trained network with its labels and calibration: what a finished run's folder holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from handspan.datasets import Sample
from handspan.errors import HandspanError
from handspan.models.calibration import Calibration, familiarity
from handspan.models.config import WEIGHTS, RunConfig, read_config
from handspan.models.weights import read_tensors, under, write_tensors
from handspan.networks import build_network
from handspan.networks.base import Network

# The chance of "none of these" at which a sign is declined. Made-up hands only resemble real ones, so for stills it is
# heeded before it is a majority. Clips have their dissent as well.
_NO_SIGN = {"still": 0.45, "clip": 0.8}


class Outputs(NamedTuple):
    logits: Tensor  # (batch, classes)
    no_sign: Tensor  # (batch,): the network's own chance that this is none of them
    dissent: Tensor
    descriptions: Tensor


class Scores(NamedTuple):
    logits: Tensor
    probabilities: Tensor  # calibrated; for an odd sign they add up to less than 1
    is_known: Tensor
    placed: Tensor  # (batch, alternatives, size), in the space of the calibration's prototypes


def network_outputs(network: Network, inputs: Tensor) -> Outputs:
    logits, embeddings = network.predict(inputs)
    no_sign, logits = network.no_sign(inputs, logits), logits[:, : network.classes]
    return Outputs(logits, no_sign, network.dissent(embeddings, logits.argmax(1)), network.describe(inputs, embeddings))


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
        placed, oddness = self._compared(outputs)
        reach, shares = self.calibration.reach, (outputs.logits / self.calibration.temperature).softmax(1)
        # An odd sign is also a close call between classes, so the two doubts are not multiplied: the greater one holds.
        ceiling = familiarity(oddness / reach, self.config.kind).minimum(1 - outputs.no_sign)
        probabilities = shares * (ceiling / shares.amax(1)).clamp(max=1)[:, None]
        is_known = (oddness <= reach) & (outputs.no_sign < _NO_SIGN[self.config.kind])
        return Scores(outputs.logits, probabilities, is_known, placed)

    def calibrated_on(self, batches: Iterable[Tensor], targets: Tensor, are_strangers: bool) -> "Model":
        outputs = run_network(self.network, batches)
        _, oddness = self._compared(outputs)
        return replace(self, calibration=self.calibration.measured_on(outputs.logits, oddness, targets, are_strangers))

    def _compared(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """Each sample in the space of the prototypes, and how odd it is for the class that it is taken for."""
        placed = self.calibration.placed(outputs.descriptions)
        if self.network.has_dissent:
            return placed, outputs.dissent
        return placed, self.calibration.distances(placed, outputs.logits.argmax(1))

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
