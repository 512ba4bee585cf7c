"""One class for each sample, learned by cross-entropy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from handspan.datasets import Sample
from handspan.errors import HandspanError
from handspan.labels import class_indices
from handspan.models.calibration import Calibration, summarise
from handspan.models.inputs import Inputs
from handspan.models.model import Model, run_network
from handspan.networks.base import Network
from handspan.networks.parts import Blending, Summarising
from handspan.training.batches import Batches
from handspan.training.metrics import measure
from handspan.training.objectives.base import Batch, Objective
from handspan.training.soft_targets import SoftTargets

_MOST_DESCRIBED = 8000
_MOST_WAITING = 2**20  # logits


class Classification(Objective):
    _targets: SoftTargets | None = None
    _blending: Blending | None = None

    def labels(self) -> list[str]:
        if (kind := self.recipe.task.input.kind) != self.dataset.kind:
            raise HandspanError(
                f"{self.recipe.name} reads {kind}s, but {self.dataset.name} holds {self.dataset.kind}s."
            )
        return self.dataset.labels

    def batches(self, network: Network, samples: Sequence[Sample], device: torch.device) -> Batches:
        inputs = Inputs(network, self.dataset, samples, device, jitter=self.recipe.augment)
        self._blending = network if isinstance(network, Blending) else None
        if self.recipe.twin_weight or self.recipe.logit_margin or self._blending:
            self._targets = SoftTargets(samples, self.dataset.labels, self.recipe.twin_weight, device)
        return Batches(network, self.recipe, inputs, inputs.targets.to(device))

    def validation_batches(
        self, network: Network, samples: Sequence[Sample], device: torch.device
    ) -> Callable[[], Iterator[Batch]]:
        inputs = Inputs(network, self.dataset, samples, device)
        targets = inputs.targets.to(device).split(inputs.batch_size)
        return lambda: zip(map(network.features, inputs.in_batches()), targets, strict=True)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        logits, targets = logits.flatten(0, 1), targets.repeat(len(logits))
        if self._targets:
            targets = self._targets.like(logits, targets)
            logits = logits - self.recipe.logit_margin * targets.sign()
        if self._blending:
            targets = self._blending.blended(targets)
        return cross_entropy(logits, targets, label_smoothing=self.recipe.label_smoothing)

    def tally(self) -> "_Tally":
        return _Tally()

    def summarise(self, network: Network, train: Sequence[Sample], device: torch.device) -> Calibration:
        inputs = Inputs(network, self.dataset, _spread(train, max(20, _MOST_DESCRIBED // network.classes)), device)
        if isinstance(network, Summarising):
            network.fit_statistics(inputs.in_batches(), inputs.targets, self.dataset.labels)
        descriptors = run_network(network, inputs.in_batches()).descriptors
        return summarise(descriptors, inputs.targets, network.classes, self.recipe.task.declining)

    def calibrate(self, model: Model, validation: Sequence[Sample], are_strangers: bool) -> Model:
        inputs = Inputs(model.network, self.dataset, validation, model.device)
        return model.calibrated_on(inputs.in_batches(), inputs.targets, are_strangers)

    def score(self, model: Model, samples: Sequence[Sample]) -> dict[str, Any]:
        targets = np.array(class_indices((sample.label for sample in samples), model.labels))
        scores = model.score(Inputs(model.network, self.dataset, samples, model.device).in_batches())
        log_probabilities, confidence = scores.logits.log_softmax(1).numpy(), scores.probabilities.amax(1).numpy()
        return measure(samples, targets, log_probabilities, confidence, scores.is_known.numpy(), model.labels)


def _spread(samples: Sequence[Sample], per_sign: int) -> list[Sample]:
    """At most `per_sign` of each sign, taking from its signers in turn."""
    turns: dict[tuple[str, str], int] = {}
    by_sign: dict[str, list[tuple[int, Sample]]] = {}
    for sample in sorted(samples, key=lambda sample: sample.key):
        turn = turns[sample.label, sample.signer] = turns.get((sample.label, sample.signer), 0) + 1
        by_sign.setdefault(sample.label, []).append((turn, sample))
    return [sample for queue in by_sign.values() for _, sample in sorted(queue, key=lambda row: row[0])[:per_sign]]


class _Tally:
    """Loss, accuracy and MSE, summed over many batches at a time: per batch it would slow a small network."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Tensor, Tensor]] = []
        self._sums, self._count = torch.zeros(3), 0

    def add(self, logits: Tensor, targets: Tensor) -> None:
        if len(self._waiting) >= min(128, _MOST_WAITING / logits.numel()):
            self._sum_up()
        self._waiting.append((logits, targets))

    def figures(self) -> dict[str, float]:
        self._sum_up()
        return dict(zip(("loss", "accuracy", "mse"), (self._sums / self._count).tolist(), strict=True))

    def _sum_up(self) -> None:
        logits, targets = (torch.cat(column) for column in zip(*self._waiting, strict=True))
        log_p = logits.log_softmax(1)
        right = log_p.gather(1, targets[:, None])
        squared_error = (2 * log_p).exp().sum() - 2 * right.exp().sum() + len(targets)
        self._sums += torch.stack(
            [-right.sum(), (logits.argmax(1) == targets).sum(), squared_error / logits.shape[1]]
        ).cpu()
        self._waiting, self._count = [], self._count + len(targets)
