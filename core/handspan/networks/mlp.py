"""The published letter study's perceptrons: one hand's x and y through dense layers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from handspan.errors import HandspanError
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import hands_by_prominence
from handspan.networks.base import Network
from handspan.networks.geometry import chance, flip_x, noise, random_affine
from handspan.networks.hand_geometry import describe_hands

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "gelu": nn.GELU, "sigmoid": nn.Sigmoid}
MAX_WIDTH, MAX_LAYERS = 4096, 12


@dataclass(frozen=True)
class Settings:
    """Each but `widths` has one value per layer, from the first. Layers beyond those given have none."""

    widths: tuple[int, ...] = (512, 256, 128, 64)
    activations: tuple[str, ...] = ("tanh",)  # the last one given goes on to the end
    l1: tuple[float, ...] = ()
    l2: tuple[float, ...] = ()
    dropout: tuple[float, ...] = ()
    batch_norm: tuple[bool, ...] = ()

    def __post_init__(self) -> None:
        if not (0 < len(self.widths) <= MAX_LAYERS and all(0 < width <= MAX_WIDTH for width in self.widths)):
            raise HandspanError(f"widths needs 1 to {MAX_LAYERS} layers, each of 1 to {MAX_WIDTH} units.")
        if not self.activations or not set(self.activations) <= set(ACTIVATIONS):
            raise HandspanError(f"Each activation must be one of {', '.join(ACTIVATIONS)}.")
        if not all(0 <= rate < 1 for rate in (*self.dropout, *self.l1, *self.l2)):
            raise HandspanError("dropout, l1 and l2 must be at least 0 and less than 1.")
        if any(any(values[len(self.widths) :]) for values in (self.l1, self.l2, self.dropout, self.batch_norm)):
            raise HandspanError(f"A regulariser is set beyond the last of the {len(self.widths)} layers.")


class MLP(Network):
    kind = "still"
    settings_type = Settings
    choices: ClassVar = {"activations": tuple(ACTIVATIONS)}
    input_description = "(batch, 21, 2): one hand's x and y, y down, with equal units on both axes."

    def __init__(self, settings: Settings, classes: int) -> None:
        super().__init__(settings, classes)
        self.layers = nn.Sequential()
        self._penalties: list[tuple[nn.Linear, float, float]] = []
        for layer, shape in zip(self.layer_rows(vars(settings)), pairwise((42, *settings.widths)), strict=True):
            dense = _dense(*shape)
            self.layers.extend([dense, ACTIVATIONS[layer["activations"]]()])
            if layer["batch_norm"]:
                self.layers.append(nn.BatchNorm1d(layer["widths"], eps=1e-3, momentum=0.01))  # Keras's defaults
            if layer["dropout"]:
                self.layers.append(_Dropout(layer["dropout"]))
            if layer["l1"] or layer["l2"]:
                self._penalties.append((dense, layer["l1"], layer["l2"]))
        self.head = _dense(settings.widths[-1], classes)

    @classmethod
    def layer_rows(cls, settings: dict[str, Any]) -> list[dict[str, Any]]:
        rest = {
            "widths": 0,
            "activations": settings["activations"][-1],
            "l1": 0.0,
            "l2": 0.0,
            "dropout": 0.0,
            "batch_norm": False,
        }
        return [
            {name: settings[name][index] if index < len(settings[name]) else value for name, value in rest.items()}
            for index in range(len(settings["widths"]))
        ]

    def prepare(self, landmarks: Landmarks, jitter: bool = False) -> np.ndarray:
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
