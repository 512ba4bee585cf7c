from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from handspan.datasets import Dataset, Kind
from handspan.landmarks import Landmarks


class Network(nn.Module):
    """A family of networks, with the features that it reads. Training, recognition and export all use

    landmarks --prepare--> input --features--> --embed--> --head--> logits
    """

    kind: ClassVar[Kind]
    settings_type: ClassVar[type]  # a frozen dataclass, saved with the weights
    input_description: ClassVar[str]
    # Takes crops of the video in place of what `prepare` returns.
    reads_pixels: ClassVar[bool] = False
    # `prepare` draws differently each time when asked to jitter, so training must not keep its results.
    jitters: ClassVar[bool] = False
    # Has one more output, for "none of these", and makes its examples in `non_signs`.
    learns_non_signs: ClassVar[bool] = False
    # Says in `dissent` how odd a sign is. The others are judged by how far it lies from their training data.
    has_dissent: ClassVar[bool] = False

    # For forms: the values that each text setting may have.
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}

    settings: Any
    head: nn.Module

    def __init__(self, settings: Any, classes: int) -> None:
        super().__init__()
        self.settings, self.classes = settings, classes

    def prepare(self, landmarks: Landmarks, jitter: bool = False) -> np.ndarray:
        """One sample as an array of fixed shape."""
        raise NotImplementedError

    def augment(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def non_signs(self, inputs: Tensor, are_asl_letters: bool) -> Tensor:
        """Inputs that are no sign in the dataset that `inputs` were drawn from, and at most as many. On the CPU."""
        raise NotImplementedError

    def features(self, inputs: Tensor) -> Tensor:
        """The part with no weights. It runs in float32."""
        return inputs

    def embed(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def views(self, inputs: Tensor) -> list[Tensor]:
        """The variants of an input that a prediction averages over."""
        return [inputs]

    def penalise(self) -> None:
        """Add the weight penalty's gradient to the loss's."""

    def describe(self, inputs: Tensor, embeddings: Tensor) -> Tensor:
        """(batch, alternatives, size): vectors that lie close together for like signs, known or not."""
        return embeddings[:, None]

    def note(self, batches: Iterable[Tensor], targets: Tensor) -> None:
        """After training: keep what it must know of the training part that its weights do not say."""

    def no_sign(self, inputs: Tensor, logits: Tensor) -> Tensor:
        """(batch,): the chance that each is none of its classes."""
        return 1 - logits.softmax(1)[:, : self.classes].sum(1)

    def dissent(self, embeddings: Tensor, named: Tensor) -> Tensor:
        """(batch,): how far its parts are from agreeing on the classes that it `named`; 0 if they are all certain."""
        return embeddings.new_zeros(embeddings.shape[0])

    def attention(self, inputs: Tensor) -> Tensor | None:
        """(batch, time): how much each moment counts, if the family can say."""
        return None

    def load_pretrained(self, weights: dict[str, Tensor]) -> None:
        """Start from another model's weights, except for its output layer."""
        body = {name: value for name, value in weights.items() if not name.startswith("head.")}
        self.load_state_dict(body | self.head.state_dict(prefix="head."))

    @classmethod
    def settings_for(cls, weights: dict[str, Tensor]) -> dict[str, Any]:
        """The settings that pretrained weights call for."""
        return {}

    @classmethod
    def settings_for_data(cls, dataset: Dataset) -> dict[str, Any]:
        """The settings that a dataset calls for, unless the recipe gives its own."""
        return {}

    @classmethod
    def layer_rows(cls, settings: dict[str, Any]) -> list[dict[str, Any]]:
        """The settings that have a value for each layer, as one row for each."""
        return []

    @property
    def hands(self) -> int:
        """How many hands it reads."""
        return 1 if self.kind == "still" else 2

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.embed(features))

    def training_logits(self, features: Tensor) -> Tensor:
        """(members, batch, classes). Each member of an ensemble must learn on its own, or they would not differ."""
        return self(features)[None]

    def predict(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and embeddings, averaged over the views."""
        views = self.views(inputs)
        embeddings = self.embed(self.features(torch.cat(views)))
        logits, embeddings = (x.unflatten(0, (len(views), -1)).mean(0) for x in (self.head(embeddings), embeddings))
        return logits, embeddings

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
