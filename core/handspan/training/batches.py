"""What one epoch shows the network."""

from collections import Counter
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from handspan.datasets import Sample
from handspan.labels import identity
from handspan.models.inputs import Inputs
from handspan.networks import Recipe
from handspan.networks.base import Network
from handspan.networks.parts import Augmenting, LearningNonSigns

# Beyond this many, one signer's samples of one sign are mostly neighbouring frames, and add no weight.
_USEFUL_REPEATS = 30
_MANY_SIGNS, _MOST_REPEATS = 100, 3
_NON_SIGN_SHARE = 0.2
_MOST_NON_SIGNS, _NON_SIGN_VALUES = 9000, 2**24
# Augmenting many small batches at once saves most of the time that torch spends per call.
_CHUNK_VALUES = 2**17


def epoch_size(recipe: Recipe, samples: int, classes: int) -> int:
    if not (recipe.balanced and recipe.draws_per_sign):
        return samples
    # With thousands of signs, each has few samples, and an epoch would repeat them hundreds of times.
    wanted = min(recipe.draws_per_sign * classes, max(recipe.draws_per_sign * _MANY_SIGNS, _MOST_REPEATS * samples))
    return max(wanted, 8 * recipe.batch_size)


class Batches:
    def __init__(self, network: Network, recipe: Recipe, inputs: Inputs, targets: Tensor) -> None:
        self._network, self._recipe, self._inputs, self._targets = network, recipe, inputs, targets
        self._weights = _weights(inputs.samples, recipe) if recipe.balanced else None
        self._size = epoch_size(recipe, len(inputs), network.classes)
        self._size -= self._size % recipe.batch_size == 1  # batch norm cannot train on a batch of one
        # Pixels as floats would take four times the memory.
        is_fixed = not (recipe.augment or recipe.task.input.pixels or inputs.resident is None)
        self._features = torch.cat([*map(network.features, inputs.in_batches())]) if is_fixed else None
        values = inputs[torch.zeros(1, dtype=torch.long)].numel()
        self._chunk = recipe.batch_size * max(1, _CHUNK_VALUES // (recipe.batch_size * values))
        self._augment = network.augment if isinstance(network, Augmenting) and recipe.augment else lambda inputs: inputs
        self._non_signs = None
        if isinstance(network, LearningNonSigns) and recipe.augment:
            self._non_signs = self._made_non_signs(network, min(_MOST_NON_SIGNS, _NON_SIGN_VALUES // values))

    def __len__(self) -> int:
        return -(-self._size // self._recipe.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Features and targets."""
        for indices in self._draw(self._size).split(self._chunk):
            features, targets = self._chunk_of(indices)
            yield from zip(features.split(self._recipe.batch_size), targets.split(self._recipe.batch_size), strict=True)

    def _made_non_signs(self, network: LearningNonSigns, count: int) -> Tensor:
        # Drawn by sign even where training is not, or a rare sign might be taken for none.
        drawn = torch.multinomial(_weights(self._inputs.samples, self._recipe), count, replacement=True)
        labels = {sample.label for sample in self._inputs.samples}
        return network.non_signs(self._inputs[drawn].cpu(), labels).to(self._targets.device)

    def _draw(self, count: int) -> Tensor:
        if self._weights is None:
            return torch.randperm(len(self._inputs))[:count]
        return torch.multinomial(self._weights, count, replacement=True)

    def _chunk_of(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        targets = self._targets[indices]
        if self._features is not None:
            return self._features[indices], targets
        inputs = self._inputs[indices]
        if self._non_signs is not None and len(self._non_signs):
            replaced = (torch.rand(len(indices)) < _NON_SIGN_SHARE).nonzero()[:, 0]
            inputs[replaced] = self._non_signs[torch.randint(len(self._non_signs), replaced.shape)]
            targets[replaced] = self._network.classes
        return self._network.features(self._augment(inputs)), targets


def _weights(samples: Sequence[Sample], recipe: Recipe) -> Tensor:
    repeats = Counter((sample.label, sample.signer) for sample in samples)
    emphasis = {identity(label): weight for label, weight in recipe.label_weights.items()}
    useful: Counter[str] = Counter()
    for (label, _), count in repeats.items():
        useful[label] += min(count, _USEFUL_REPEATS)

    def weight(label: str, signer: str) -> float:
        share = min(1, _USEFUL_REPEATS / repeats[label, signer]) / useful[label]
        return share * emphasis.get(identity(label), 1)

    return torch.tensor([weight(sample.label, sample.signer) for sample in samples])
