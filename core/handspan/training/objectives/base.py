from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from handspan.datasets import Dataset, Sample
from handspan.labels import identity
from handspan.models.calibration import Calibration
from handspan.models.model import Model
from handspan.networks import Recipe
from handspan.networks.base import Network

Batch = tuple[Any, Any]  # features and targets


class Epoch(Protocol):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...


class Tally(Protocol):
    def add(self, logits: Tensor, targets: Any) -> None: ...
    def figures(self) -> dict[str, float]:
        """For the curves: at least `loss`."""


class Objective(ABC):
    """The targets, loss and metrics of one recipe on one dataset."""

    def __init__(self, recipe: Recipe, dataset: Dataset) -> None:
        self.recipe, self.dataset = recipe, dataset

    @abstractmethod
    def labels(self) -> list[str]:
        """What the network's outputs stand for. Raises if the dataset does not suit."""

    def planned_recipe(self) -> Recipe:
        """With whatever it leaves open chosen for this dataset."""
        return self.recipe

    def check_scorable(self) -> None:
        """Raises if a model that is already trained cannot be scored on the dataset."""
        self.labels()

    def rehearsal(self) -> "Objective | None":
        """What a first fit without the validation part must learn, to calibrate on it. None if there is no need."""
        return self

    def can_score(self, sample: Sample, known: set[str]) -> bool:
        """For a model with these labels, as `identity` spells them."""
        return identity(sample.label) in known

    @abstractmethod
    def batches(self, network: Network, samples: Sequence[Sample], device: torch.device) -> Epoch: ...

    @abstractmethod
    def validation_batches(
        self, network: Network, samples: Sequence[Sample], device: torch.device
    ) -> Callable[[], Iterator[Batch]]: ...

    @abstractmethod
    def loss(self, logits: Tensor, targets: Any) -> Tensor:
        """`logits` has an axis for the members of an ensemble first."""

    @abstractmethod
    def tally(self) -> Tally: ...

    @abstractmethod
    def summarise(self, network: Network, train: Sequence[Sample], device: torch.device) -> Calibration: ...

    @abstractmethod
    def calibrate(self, model: Model, validation: Sequence[Sample], are_strangers: bool) -> Model: ...

    @abstractmethod
    def score(self, model: Model, samples: Sequence[Sample]) -> dict[str, Any]: ...
