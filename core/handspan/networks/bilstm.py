"""The published attention BiLSTM. Each setting removes one of its parts, for the `words` study."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import frames_at, signing_part
from handspan.landmarks.points import FACE, LEFT_HAND, POSE, RIGHT_HAND
from handspan.landmarks.skeleton import ELBOWS, MIRROR_ORDER, SHOULDERS, WRISTS
from handspan.networks.base import Network
from handspan.networks.geometry import chance, flip_x, random_affine
from handspan.networks.parts import Attending, Augmenting, Jittering
from handspan.networks.registry import register_family, register_preset
from handspan.networks.tasks import MOVING_SIGNS
from handspan.validation import AnyCase, Schema, Share

FRAMES = 50
WIDTH = 384
_ALL = np.arange(FACE.stop)
_GROUPS = (_ALL[POSE][[*SHOULDERS, *ELBOWS, *WRISTS]], _ALL[FACE], _ALL[LEFT_HAND], _ALL[RIGHT_HAND])
_GROUP_WIDTHS = (40, 88, 128, 128)
_FACE_GROUP = 1
_POINTS = np.concatenate(_GROUPS)
_MIRROR = [_POINTS.tolist().index(point) for point in MIRROR_ORDER[_POINTS]]


class BiLSTMSettings(Schema):
    group_embedding: bool = True
    face: bool = True
    residuals: bool = True
    depth: int = Field(4, ge=1, le=12)
    self_attention: bool = True
    pooling: Annotated[Literal["attention", "mean", "last"], AnyCase] = "attention"
    dropout: Share = 0.5


@register_family("bilstm")
class AttentionBiLSTM(Network, Attending, Augmenting, Jittering):
    task = MOVING_SIGNS
    Settings = BiLSTMSettings
    input_description = (
        "(batch, 50, 176, 4): x, y, z and visibility of both shoulders, elbows and wrists, 128 face contour "
        "points, the left hand and the right hand, at 50 evenly spaced moments of the sign. Each group is "
        "centred and scaled on its own in every frame, and is zero where it is missing."
    )

    def __init__(self, settings: BiLSTMSettings, classes: int) -> None:
        super().__init__(settings, classes)
        self._kept = [group for group in range(len(_GROUPS)) if settings.face or group != _FACE_GROUP]
        sizes = [4 * len(_GROUPS[group]) for group in self._kept]
        widths = [_GROUP_WIDTHS[group] for group in self._kept]
        widths[0] += WIDTH - sum(widths)  # without the face, the pose takes its share
        shapes = zip(sizes, widths, strict=True) if settings.group_embedding else [(sum(sizes), WIDTH)]
        self.embeddings = nn.ModuleList(nn.Linear(*shape) for shape in shapes)
        self.embedding_norm = nn.BatchNorm1d(WIDTH)
        self.lstms = nn.ModuleList(
            nn.LSTM(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True) for _ in range(settings.depth)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(settings.depth))
        if settings.self_attention:
            self.self_attention = nn.MultiheadAttention(WIDTH, 8, settings.dropout, batch_first=True)
            self.attention_norm = nn.LayerNorm(WIDTH)
        if settings.pooling == "attention":
            self.scorer = nn.Sequential(nn.Linear(WIDTH, WIDTH // 2), nn.Tanh(), nn.Linear(WIDTH // 2, 1))
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(WIDTH, classes)

    def prepare_jittered(self, landmarks: Landmarks) -> np.ndarray:
        return self.prepare(landmarks, torch.rand(FRAMES).numpy())

    def prepare(self, landmarks: Landmarks, within_bin: np.ndarray | float = 0.5) -> np.ndarray:
        sign = signing_part(landmarks)
        frames = sign.points[frames_at(sign.times, (np.arange(FRAMES) + within_bin) / FRAMES)]
        groups = []
        for indices in _GROUPS:
            group = frames[:, indices]
            group[..., :3] -= group[..., :3].mean(1, keepdims=True)
            group[..., :3] /= np.sqrt(np.square(group[..., :2]).mean((1, 2), keepdims=True)) + 1e-9
            groups.append(group)
        return np.nan_to_num(np.concatenate(groups, 1))

    def augment(self, inputs: Tensor) -> Tensor:
        inputs = torch.where(chance(inputs, 0.5), flip_x(inputs[:, :, _MIRROR]), inputs)
        return torch.cat([random_affine(inputs[..., :2], turn=0.15, stretch=0.08), inputs[..., 2:]], -1)

    def features(self, inputs: Tensor) -> Tensor:
        groups = inputs.split([len(group) for group in _GROUPS], 2)
        return torch.cat([groups[group].flatten(2) for group in self._kept], -1)

    def embed(self, features: Tensor) -> Tensor:
        x = self._sequence(features)
        if self.settings.pooling == "attention":
            return self.dropout((self.scorer(x).softmax(1) * x).sum(1))
        return self.dropout(x.mean(1) if self.settings.pooling == "mean" else x[:, -1])

    def attention(self, inputs: Tensor) -> Tensor | None:
        if self.settings.pooling != "attention":
            return None
        return self.scorer(self._sequence(self.features(inputs))).softmax(1)[..., 0]

    def _sequence(self, features: Tensor) -> Tensor:
        groups = features.split([layer.in_features for layer in self.embeddings], -1)
        x = torch.cat([layer(group) for layer, group in zip(self.embeddings, groups, strict=True)], -1)
        x = self.embedding_norm(nn.functional.gelu(x).flatten(0, 1)).view_as(x)  # (batch, time, 384)
        for lstm, norm in zip(self.lstms, self.norms, strict=True):
            change = self.dropout(lstm(x)[0])
            x = norm(x + change if self.settings.residuals else change)
        if self.settings.self_attention:
            x = self.attention_norm(x + self.self_attention(x, x, x, need_weights=False)[0])
        return x


_RECIPE = {"epochs": 60, "batch_size": 64, "weight_decay": 1e-4, "gradient_clip": 1, "schedule": "plateau"}
register_preset(AttentionBiLSTM, "bilstm", "The published attention BiLSTM", augment=True, **_RECIPE)
