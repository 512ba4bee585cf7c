"""Our own network for stills. It reads either hand, or both, and has an output for "no sign that I know"."""

from collections import Counter
from collections.abc import Iterable
from string import ascii_uppercase
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from handspan.datasets import Dataset
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import are_together, hands_by_prominence
from handspan.landmarks.points import HAND_POINTS
from handspan.networks.base import Network
from handspan.networks.geometry import chance, flip_x, length, noise, random_affine
from handspan.networks.hand_geometry import (
    CONTACTS,
    PARENTS,
    centre_and_size,
    describe_hands,
    normalised,
    pointing,
    upright,
)
from handspan.networks.non_sign_hands import non_sign_hands
from handspan.networks.parts import Adapting, Augmenting, Describing, LearningNonSigns
from handspan.networks.recipes import ROBUST_TRAINING
from handspan.networks.registry import register_family, register_preset
from handspan.networks.tasks import HANDSHAPES
from handspan.validation import Schema, Share


class HandshapeSettings(Schema):
    width: int = Field(256, ge=8, le=4096)
    dropout: Share = 0.1
    hands: int = Field(1, ge=1, le=2)  # becomes 2 if the dataset has two-handed signs
    asl: bool = False  # no everyday gesture is an ASL letter, so all of them can be learned as non-signs


@register_family("handshape")
class Handshape(Network, Adapting, Augmenting, Describing, LearningNonSigns):
    task = HANDSHAPES
    Settings: ClassVar[type[Schema]] = HandshapeSettings
    input_description = (
        "(batch, hands, 21, 2): x and y of each hand that the model reads, the signing one first; y down, "
        "equal units on both axes, and zeros for a missing second hand."
    )
    _pairs: Tensor

    def __init__(self, settings: HandshapeSettings, classes: int) -> None:
        super().__init__(settings, classes)
        self.hands = settings.hands
        # A product with this gives the difference between every two points, faster than indexing does.
        first, second = torch.eye(HAND_POINTS)[torch.triu_indices(HAND_POINTS, HAND_POINTS, 1)]
        self.register_buffer("_pairs", (first - second).T.contiguous(), persistent=False)
        self.layers = nn.Sequential()
        for inputs in (self.features(torch.zeros(1, settings.hands, HAND_POINTS, 2)).shape[1], settings.width):
            dense = nn.Linear(inputs, settings.width)
            self.layers.extend([dense, nn.LayerNorm(settings.width), nn.GELU(), nn.Dropout(settings.dropout)])
        self.head = nn.Linear(settings.width, classes + 1)

    @classmethod
    def settings_for(cls, dataset: Dataset, weights: dict[str, Tensor]) -> dict[str, Any]:
        paired = Counter(s.label for s in dataset.samples if are_together(dataset.landmarks(s).points[0]))
        return {"hands": 2 if any(count > dataset.label_counts[label] / 3 for label, count in paired.items()) else 1}

    def prepare(self, landmarks: Landmarks) -> np.ndarray:
        hands = np.nan_to_num(hands_by_prominence(landmarks.points[0])[: self.hands, :, :2])
        if self.hands == 2 and not are_together(landmarks.points[0]):
            hands[1] = 0
        return hands

    def augment(self, inputs: Tensor) -> Tensor:
        centre, size = centre_and_size(inputs[:, :1])
        hands = random_affine((inputs - centre) / size, turn=0.2, stretch=0.06)
        hands = hands + 0.025 * noise(hands, *hands.shape[1:])
        if self.hands == 2:
            hands = (hands + 0.12 * noise(hands, 2, 1, 2)) * _is_there(inputs)
            hands = torch.where(chance(hands, 0.5), _swapped(hands), hands)
        return torch.where(chance(hands, 0.5), flip_x(hands), hands)

    def knows_only_asl(self, labels: Iterable[str]) -> bool:
        return self.settings.asl and {label.upper() for label in labels} <= set(ascii_uppercase)

    def non_signs(self, inputs: Tensor, labels: Iterable[str]) -> Tensor:
        """Each takes the place of a real sign's hand, and so keeps that sign's other hand, if it has one."""
        made = non_sign_hands(inputs[_is_there(inputs)[..., 0, 0]], len(inputs), self.knows_only_asl(labels))
        signs = inputs[: len(made)].clone()
        if self.hands == 2:
            signs = torch.where(chance(signs, 0.5), _swapped(signs), signs)
            signs[:, 1] *= chance(signs[:, 1], 0.6)
        centre, size = centre_and_size(signs[:, 0])
        signs[:, 0] = normalised(made) * size + centre
        return signs

    def features(self, inputs: Tensor) -> Tensor:
        hands = normalised(inputs)
        level = upright(hands, pointing(hands))
        bones = (level - level[:, :, PARENTS])[:, :, 1:]
        gaps = (hands[..., 0] @ self._pairs).square() + (hands[..., 1] @ self._pairs).square()
        parts = [hands, level, 1.5 * bones / (length(bones)[..., None] + 0.1), gaps.sqrt() - 1.2]
        features = [part.flatten(1) for part in parts]
        if self.hands == 2:
            centre, size = centre_and_size(inputs[:, :1])
            contacts = ((inputs - centre) / size)[:, :, CONTACTS]
            apart = length(contacts[:, 0, :, None] - contacts[:, 1, None])
            features += [
                (3 * part * _is_there(inputs)[:, 1]).flatten(1) for part in (contacts[:, 1] / 3, (-apart).exp())
            ]
        return torch.cat(features, 1)

    def embed(self, features: Tensor) -> Tensor:
        return self.layers(features)

    def views(self, inputs: Tensor) -> list[Tensor]:
        views = [inputs, flip_x(inputs)]
        return views + [_swapped(view) for view in views] if self.hands == 2 else views

    def describe(self, inputs: Tensor, embeddings: Tensor) -> Tensor:
        return describe_hands(inputs)


def _is_there(hands: Tensor) -> Tensor:
    return hands.abs().sum((-2, -1), keepdim=True) > 0


def _swapped(hands: Tensor) -> Tensor:
    return torch.where(_is_there(hands[:, 1:]), hands.flip(1), hands)


STILL_TRAINING = ROBUST_TRAINING | {"epochs": 30, "batch_size": 256, "learning_rate": 4e-3, "weight_decay": 0.05}
STILL_TRAINING |= {"balanced": True, "draws_per_sign": 400, "refit": True}
register_preset(Handshape, "handshape", "Ours for stills: one or two hands, either side", **STILL_TRAINING)
