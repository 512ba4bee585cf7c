"""What a family may add to `Network`, by also inheriting from one of these."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from handspan.datasets import Dataset
from handspan.landmarks import Landmarks


class Augmenting:
    def augment(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def views(self, inputs: Tensor) -> list[Tensor]:
        """The variants of an input that a prediction averages over."""
        return [inputs]


class Blending:
    def blended(self, targets: Tensor) -> Tensor:
        """A training batch's (batch, classes) targets, changed to suit what it did to that batch."""
        raise NotImplementedError


class Jittering:
    def prepare_jittered(self, landmarks: Landmarks) -> np.ndarray:
        """Like `prepare`, but drawn anew each time that training reads the sample."""
        raise NotImplementedError


class DetectingNonSigns:
    def non_sign_probability(self, inputs: Tensor, logits: Tensor) -> Tensor:
        """(batch,): the chance that each is none of its classes."""
        raise NotImplementedError


class LearningNonSigns(DetectingNonSigns):
    """Its head has one more output, for "none of these"."""

    def non_signs(self, inputs: Tensor, labels: Iterable[str]) -> Tensor:
        """Inputs that are no sign in the dataset that `inputs` were drawn from, and at most as many. On the CPU."""
        raise NotImplementedError

    def non_sign_probability(self, inputs: Tensor, logits: Tensor) -> Tensor:
        return logits.softmax(1)[:, -1]


class Summarising:
    def fit_statistics(self, batches: Iterable[Tensor], targets: Tensor, labels: Sequence[str]) -> None:
        """After training: keep what it must know of the training part, and training has not put in its weights."""
        raise NotImplementedError


class Quantised:
    """Its matrices are saved with 8 bits a value."""


class SharingSigns:
    @property
    def signs(self) -> Tensor:
        """(classes,): the same number for words that are made with one sign."""
        raise NotImplementedError


class Ensemble:
    def member_logits(self, features: Tensor) -> Tensor:
        """(members, batch, classes). Each must learn on its own, or they would not differ."""
        raise NotImplementedError

    def disagreement(self, embeddings: Tensor, named: Tensor) -> Tensor:
        """(batch,): how far the members are from agreeing on the classes that it `named`; 0 if all are certain."""
        raise NotImplementedError


class Describing:
    def describe(self, inputs: Tensor, embeddings: Tensor) -> Tensor:
        """(batch, alternatives, size): in place of the embedding, vectors that lie close together for like signs."""
        raise NotImplementedError


class Penalising:
    def penalise(self) -> None:
        """Add the weight penalty's gradient to the loss's."""
        raise NotImplementedError


class Attending:
    def attention(self, inputs: Tensor) -> Tensor | None:
        """(batch, time): how much each moment counts, if this variant can say."""
        raise NotImplementedError


class Adapting:
    """Its settings follow the dataset, or the checkpoint that it starts from."""

    @classmethod
    def settings_for(cls, dataset: Dataset, weights: dict[str, Tensor]) -> dict[str, Any]:
        """Those that the recipe gives come first."""
        return {}

    def own_weights(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """A checkpoint's, under the names that they have here."""
        return weights
