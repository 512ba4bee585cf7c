"""A network family of one's own: a small transformer over both hands.

handspan train transformer --data NAME --family examples/transformer.py
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, frames_at, signing_part
from handspan.networks import register_family, register_preset
from handspan.networks.base import Network
from handspan.networks.tasks import MOVING_SIGNS
from handspan.validation import Schema

FRAMES = 16


class TransformerSettings(Schema):
    width: int = Field(64, ge=8, multiple_of=4)
    depth: int = Field(2, ge=1, le=8)


@register_family("transformer")
class Transformer(Network):
    task = MOVING_SIGNS
    Settings = TransformerSettings

    def __init__(self, settings: TransformerSettings, classes: int) -> None:
        super().__init__(settings, classes)
        layer = nn.TransformerEncoderLayer(settings.width, 4, 2 * settings.width, batch_first=True)
        self.tokens = nn.Linear(2 * 22 * 2, settings.width)
        self.positions = nn.Parameter(0.02 * torch.randn(FRAMES, settings.width))
        self.encoder = nn.TransformerEncoder(layer, settings.depth, enable_nested_tensor=False)
        self.head = nn.Linear(settings.width, classes)

    def prepare(self, landmarks: Landmarks) -> np.ndarray:
        """(16, 2 hands, 21, xy), in shoulder widths from between the shoulders."""
        sign = signing_part(landmarks)
        sign = sign[frames_at(sign.times, np.linspace(0, 1, FRAMES))]
        origin, width = body_frame(sign)
        return np.nan_to_num((np.stack([sign.left_hand, sign.right_hand], 1)[..., :2] - origin) / width)

    def features(self, inputs: Tensor) -> Tensor:
        wrists = inputs[:, :, :, :1]
        return torch.cat([wrists, 5 * (inputs - wrists)], 3).flatten(2)

    def embed(self, features: Tensor) -> Tensor:
        return self.encoder(self.tokens(features) + self.positions).mean(1)


register_preset(Transformer, "transformer", "A small transformer", epochs=60, batch_size=32, schedule="cosine")
