"""The published letter study's perceptrons: one hand's x and y through dense layers."""

from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import hands_by_prominence
from handspan.networks.base import Network
from handspan.networks.geometry import chance, flip_x, noise, random_affine
from handspan.networks.hand_geometry import describe_hands
from handspan.networks.parts import Augmenting, Describing, Penalising
from handspan.networks.registry import register_family, register_preset
from handspan.networks.tasks import HANDSHAPES
from handspan.validation import AnyCase, Schema, Share

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "gelu": nn.GELU, "sigmoid": nn.Sigmoid}


class MLPSettings(Schema):
    """Each has one value per layer, from the first. Layers beyond those given have no regulariser."""

    widths: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field((512, 256, 128, 64), min_length=1, max_length=12)
    # The last one given goes on to the end.
    activations: tuple[Annotated[Literal["tanh", "relu", "gelu", "sigmoid"], AnyCase], ...] = Field(
        ("tanh",), min_length=1
    )
    l1: tuple[Share, ...] = ()
    l2: tuple[Share, ...] = ()
    dropout: tuple[Share, ...] = ()
    batch_norm: tuple[bool, ...] = ()

    @model_validator(mode="after")
    def _fit_the_layers(self) -> Self:
        if any(any(values[len(self.widths) :]) for values in (self.l1, self.l2, self.dropout, self.batch_norm)):
            raise ValueError(f"A regulariser is set beyond the last of the {len(self.widths)} layers")
        return self

    def layer_rows(self) -> list[dict[str, Any]]:
        """A form shows settings that have this as a table."""
        rest = {"activations": self.activations[-1], "l1": 0.0, "l2": 0.0, "dropout": 0.0, "batch_norm": False}
        return [
            {name: values[index] if index < len(values) else rest[name] for name, values in self}
            for index in range(len(self.widths))
        ]


@register_family("mlp")
class MLP(Network, Augmenting, Describing, Penalising):
    task = HANDSHAPES
    Settings = MLPSettings
    input_description = "(batch, 21, 2): one hand's x and y, y down, with equal units on both axes."

    def __init__(self, settings: MLPSettings, classes: int) -> None:
        super().__init__(settings, classes)
        self.layers = nn.Sequential()
        self._penalties: list[tuple[nn.Linear, float, float]] = []
        for layer, shape in zip(settings.layer_rows(), pairwise((42, *settings.widths)), strict=True):
            dense = _dense(*shape)
            self.layers.extend([dense, ACTIVATIONS[layer["activations"]]()])
            if layer["batch_norm"]:
                self.layers.append(nn.BatchNorm1d(layer["widths"], eps=1e-3, momentum=0.01))  # Keras's defaults
            if layer["dropout"]:
                self.layers.append(_Dropout(layer["dropout"]))
            if layer["l1"] or layer["l2"]:
                self._penalties.append((dense, layer["l1"], layer["l2"]))
        self.head = _dense(settings.widths[-1], classes)

    def prepare(self, landmarks: Landmarks) -> np.ndarray:
        return np.nan_to_num(hands_by_prominence(landmarks.points[0])[0, :, :2])

    def features(self, inputs: Tensor) -> Tensor:
        from_wrist = (inputs - inputs[:, :1]).flatten(1)
        return from_wrist / from_wrist.abs().amax(1, keepdim=True).clamp(min=1e-9)

    def augment(self, inputs: Tensor) -> Tensor:
        hands = self.features(inputs).view_as(inputs)
        hands = random_affine(hands, turn=0.2, stretch=0.07) + 0.012 * noise(hands, 21, 2)
        return torch.where(chance(hands, 0.5), flip_x(hands), hands)

    def embed(self, features: Tensor) -> Tensor:
        return self.layers(features)

    @torch.no_grad()
    def penalise(self) -> None:
        # The same as adding the penalty to the loss, without autograd's temporary copies of every weight.
        for dense, l1, l2 in self._penalties:
            assert dense.weight.grad is not None
            if l1:
                dense.weight.grad.add_(dense.weight.sign(), alpha=l1)
            if l2:
                dense.weight.grad.add_(dense.weight, alpha=2 * l2)

    def describe(self, inputs: Tensor, embeddings: Tensor) -> Tensor:
        return describe_hands(inputs[:, None])


class _Dropout(nn.Dropout):
    """On the CPU, torch's own draws its mask several times more slowly than this."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu" or input.numel() % 4:
            return super().forward(input)
        bits = torch.empty(input.numel() // 4, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = bits.view(input.shape) >= round(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).mul_(1 / (1 - self.p))


def _dense(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class Published(NamedTuple):
    accuracy: float
    seconds: int


_TANH, _THEN_RELU = ("tanh",) * 4, ("tanh", "tanh", "tanh", "relu")
_SGD = {"optimizer": "sgd", "learning_rate": 0.01}
# docs/published-systems.md gives the source, and the choices that are ours.
_NINE: tuple[tuple[str, str, tuple[str, ...], dict[str, Any], float, int], ...] = (
    ("mlp-base", "No regularisation", _TANH, _SGD, 0.9963, 408),
    ("mlp-l1-first", "L1 on the first layer", _TANH, {"l1": (0.01,), **_SGD}, 0.9449, 503),
    ("mlp-l1-all", "L1 on every layer", _TANH, {"l1": (0.01,) * 4, **_SGD}, 0.0604, 579),
    ("mlp-l2-first", "L2 on the first layer", ("relu",) * 4, {"l2": (0.01,)}, 0.9957, 327),
    ("mlp-l2-all", "L2 on every layer", _THEN_RELU, {"l2": (0.01,) * 4}, 0.9464, 560),
    ("mlp-dropout-one", "One dropout", _THEN_RELU, {"dropout": (0.5,)}, 0.9972, 598),
    ("mlp-dropout-all", "Four dropouts", _THEN_RELU, {"dropout": (0.5, 0.5, 0.5, 0.3)}, 0.9942, 694),
    ("mlp-batchnorm-one", "One batch norm", _TANH, {"batch_norm": (True,)}, 0.9982, 1325),
    ("mlp-batchnorm-all", "Batch norm after every layer", _TANH, {"batch_norm": (True,) * 4}, 0.9969, 2131),
)
PUBLISHED = {name: Published(accuracy, seconds) for name, _, _, _, accuracy, seconds in _NINE}
for _name, _summary, _activations, _changes, _, _ in _NINE:
    register_preset(MLP, _name, _summary, activations=_activations, **_changes)
