from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from handspan.landmarks import Landmarks
from handspan.networks.tasks import Task
from handspan.validation import Schema


class Network(nn.Module):
    """A family of networks, with the features that it reads. Training, recognition and export all use

    landmarks --prepare--> input --features--> --embed--> --head--> logits

    Anything more is optional, and comes from mixing in one of `parts`.
    """

    family: ClassVar[str]  # set by `register_family`
    task: ClassVar[Task]  # what its presets start from
    Settings: ClassVar[type[Schema]] = Schema
    input_description: ClassVar[str] = "What its family's `prepare` returns, with a batch axis first."
    head: nn.Module

    def __init__(self, settings: Any, classes: int) -> None:
        super().__init__()
        self.settings, self.classes = settings, classes
        self.hands = 1 if self.task.input.span == "frame" else 2  # how many it reads

    def prepare(self, landmarks: Landmarks) -> np.ndarray:
        """One sample as an array of fixed shape."""
        raise NotImplementedError

    def features(self, inputs: Tensor) -> Tensor:
        """The part with no weights. It runs in float32."""
        return inputs

    def embed(self, features: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.embed(features))

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())
