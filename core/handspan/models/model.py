"""A trained network with its labels and calibration: what a finished run's folder holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from handspan.devices import exclusive
from handspan.errors import HandspanError
from handspan.models.calibration import Calibration, known_probability
from handspan.models.config import WEIGHTS, RunConfig, read_config
from handspan.models.migration import RENAMED_TENSORS
from handspan.models.provenance import Provenance
from handspan.models.weights import quantised, read_tensors, under, write_tensors
from handspan.models.word_choice import WordChoice
from handspan.networks import build_network, family
from handspan.networks.base import Network
from handspan.networks.parts import Augmenting, Describing, DetectingNonSigns, Ensemble, Quantised, SharingSigns

_MOST_SYNONYMS = 8


class Outputs(NamedTuple):
    logits: Tensor  # (batch, classes)
    non_sign: Tensor  # (batch,): the network's own chance that this is none of them
    disagreement: Tensor
    descriptors: Tensor


class Scores(NamedTuple):
    logits: Tensor  # (batch, labels)
    # Calibrated, and low for an unfamiliar sign. Words that share a sign each have the whole of its probability.
    probabilities: Tensor
    is_known: Tensor
    descriptors: Tensor  # (batch, alternatives, size), in the space of the calibration's prototypes


def network_outputs(network: Network, inputs: Tensor) -> Outputs:
    """Averaged over the network's views of each input."""
    views = network.views(inputs) if isinstance(network, Augmenting) else [inputs]
    embeddings = network.embed(network.features(torch.cat(views)))
    all_logits, embeddings = (x.unflatten(0, (len(views), -1)).mean(0) for x in (network.head(embeddings), embeddings))
    logits, zeros = all_logits[:, : network.classes], torch.zeros_like(all_logits[:, 0])
    return Outputs(
        logits,
        network.non_sign_probability(inputs, all_logits) if isinstance(network, DetectingNonSigns) else zeros,
        network.disagreement(embeddings, logits.argmax(1)) if isinstance(network, Ensemble) else zeros,
        network.describe(inputs, embeddings) if isinstance(network, Describing) else embeddings[:, None],
    )


@torch.inference_mode()
def run_network(network: Network, batches: Iterable[Tensor]) -> Outputs:
    with exclusive(device := next(network.parameters()).device):
        rows = [[x.cpu() for x in network_outputs(network, inputs.to(device))] for inputs in batches]
    return Outputs(*(rows[0] if len(rows) == 1 else map(torch.cat, zip(*rows, strict=True))))


@dataclass(frozen=True)
class Model:
    config: RunConfig
    network: Network
    calibration: Calibration
    trained_on: Provenance  # its training and validation samples, and those of the model that it started from

    @property
    def labels(self) -> list[str]:
        return self.config.named_labels

    @cached_property
    def choice(self) -> WordChoice:
        labels, network = self.config.labels, self.network
        signs = network.signs.cpu() if isinstance(network, SharingSigns) else torch.arange(len(labels))
        return WordChoice.of(labels, self.labels, signs, self.config.task.declining.outside_odds)

    def limited_to(self, labels: Sequence[str]) -> "Model":
        """With the same weights, naming only these of its labels."""
        return replace(self, config=self.config.model_copy(update={"vocabulary": list(labels)}))

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def score(self, batches: Iterable[Tensor]) -> Scores:
        return self.judge(run_network(self.network, batches))

    def judge(self, outputs: Outputs) -> Scores:
        descriptors, ood_scores = self._compared(outputs)
        rule, threshold = self.config.task.declining, self.calibration.threshold
        logits, shares = outputs.logits, outputs.logits / self.calibration.temperature
        is_known = (ood_scores <= threshold) & (outputs.non_sign < rule.non_sign_threshold)
        if self.config.vocabulary is None and not isinstance(self.network, SharingSigns):
            shares = shares.softmax(1)
        else:
            logits, (shares, inside) = logits[:, self.choice.named], self.choice.shares(shares)
            is_known = is_known & (inside >= rule.least_inside)
        # An unfamiliar sign is also a close call between classes, so of the two doubts only the greater holds.
        ceiling = known_probability(ood_scores / threshold, rule).minimum(1 - outputs.non_sign)
        probabilities = (
            shares * (ceiling / shares.amax(1).clamp(min=1e-30)).clamp(max=1)[:, None] if self.labels else shares
        )
        return Scores(logits, probabilities, is_known, descriptors)

    def calibrated_on(self, batches: Iterable[Tensor], targets: Tensor, are_strangers: bool) -> "Model":
        outputs, rule = run_network(self.network, batches), self.config.task.declining
        measured = self.calibration.measured_on(
            outputs.logits, self._compared(outputs)[1], targets, rule, are_strangers
        )
        return replace(self, calibration=measured)

    def _compared(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """Each sample in the space of the prototypes, and its OOD score for the class that it is most like."""
        descriptors = self.calibration.normalised(outputs.descriptors)
        if self.config.task.declining.ood_score == "disagreement":
            return descriptors, outputs.disagreement
        likeliest = outputs.logits.argmax(1, keepdim=True)
        if isinstance(self.network, SharingSigns):  # any of the sign's words may have the clips that are like it
            signs, runners_up = (
                self.network.signs.cpu(),
                outputs.logits.topk(min(_MOST_SYNONYMS, self.network.classes))[1],
            )
            likeliest = runners_up.where(signs[runners_up] == signs[likeliest], likeliest)
        return descriptors, self.calibration.distances(descriptors, likeliest)

    def save(self, path: Path) -> None:
        calibration = {f"calibration.{name}": tensor for name, tensor in self.calibration.tensors().items()}
        tensors = self.network.state_dict(prefix="network.") | calibration
        if isinstance(self.network, Quantised):
            tensors = quantised(tensors)
        write_tensors(path, tensors | self.trained_on.tensors)

    @classmethod
    def load(cls, folder: Path, device: torch.device | str = "cpu") -> "Model":
        config = read_config(folder)
        family(config.recipe.family, config.family_origin)  # so that a missing one is named with its origin
        tensors = {RENAMED_TENSORS.get(name, name): x for name, x in read_tensors(folder / WEIGHTS)[0].items()}
        try:
            network = build_network(config.recipe, len(config.labels))
            network.load_state_dict(under("network.", tensors))
            calibration = Calibration(**{name: x.float() for name, x in under("calibration.", tensors).items()})
            if not set(config.named_labels) <= set(config.labels):
                raise HandspanError(f"The vocabulary in {folder}'s config.json has words that are not in its labels.")
            with exclusive(torch.device(device)):
                network.to(device).eval()
            return cls(config, network, calibration, Provenance.among(tensors))
        except (RuntimeError, KeyError, TypeError) as error:
            raise HandspanError(f"The weights in {folder} do not fit its config.json.") from error
