"""C3D: 3D convolutions over 16 crops of the signer."""

from typing import Annotated, Any, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from handspan.datasets import Dataset
from handspan.networks.base import Network
from handspan.networks.geometry import chance, noise
from handspan.networks.parts import Adapting, Augmenting
from handspan.networks.recipes import ROBUST_TRAINING
from handspan.networks.registry import register_family, register_preset
from handspan.networks.tasks import MOVING_SIGNS, Input
from handspan.validation import AnyCase, Schema, Share

_BLOCKS = ((64,), (128,), (256, 256), (512, 512), (512, 512))
_DENSE = 4096


class _Checkpoint(NamedTuple):
    layers: tuple[str, ...]  # its names for the eight convolutions and two dense layers
    is_bgr: bool
    mean: tuple[int, int, int]


_LATER_CONVOLUTIONS = tuple(f"conv{block}{half}" for block in (3, 4, 5) for half in "ab")
CHECKPOINTS = {
    "davidea": _Checkpoint(("conv1", "conv2", *_LATER_CONVOLUTIONS, "fc6", "fc7"), False, (0, 0, 0)),
    "jfzhang95": _Checkpoint(
        (*(f"features.{i}" for i in (0, 3, 6, 8, 11, 13, 16, 18)), "classifier.0", "classifier.3"), True, (90, 98, 102)
    ),
    "mmaction2": _Checkpoint(
        (*(f"{name}.conv" for name in ("conv1a", "conv2a", *_LATER_CONVOLUTIONS)), "fc6", "fc7"), False, (104, 117, 128)
    ),
}


class C3DSettings(Schema):
    width: float = Field(1.0, ge=1 / 32, le=2)  # of every layer, relative to the published network
    dropout: Share = 0.5
    batch_norm: bool = False
    half_size: bool = False  # 56 pixels a side, for a quarter of the work
    motion: bool = False  # subtract each clip's mean frame, and with it much of who is signing where
    # Whose pools and input convention to use.
    checkpoint: Annotated[Literal["", "davidea", "jfzhang95", "mmaction2"], AnyCase] = ""


@register_family("c3d")
class C3D(Network, Adapting, Augmenting):
    task = MOVING_SIGNS.model_copy(update={"input": Input(points="body", span="clip", pixels=True)})
    Settings = C3DSettings
    input_description = "(batch, 16, 112, 112, 3), uint8: evenly spaced RGB frames of the sign, cropped to the signer."

    def __init__(self, settings: C3DSettings, classes: int) -> None:
        super().__init__(settings, classes)
        self.layers = nn.Sequential()
        channels = 3
        for index, widths in enumerate(_BLOCKS):
            for width in widths:
                outputs = round(width * settings.width)
                self.layers.append(
                    (_ShortConv3d if index == len(_BLOCKS) - 1 else nn.Conv3d)(channels, outputs, 3, padding=1)
                )
                self.layers.extend([nn.BatchNorm3d(outputs)] if settings.batch_norm else [])
                self.layers.append(nn.ReLU(inplace=True))
                channels = outputs
            self.layers.extend(_pooling(index, as_checkpoints=bool(settings.checkpoint)))
        dense = round(_DENSE * settings.width)
        self.layers.append(nn.Flatten())
        for inputs in (channels * (2 if settings.half_size else 4) ** 2, dense):
            self.layers.extend([nn.Linear(inputs, dense), nn.ReLU(), nn.Dropout(settings.dropout)])
        self.head = nn.Linear(dense, classes)
        for layer in self._weighted():
            # With torch's default, the signal dies out before the tenth layer.
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
        self.layers.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def _weighted(self) -> list[nn.Conv3d | nn.Linear]:
        return [layer for layer in self.layers if isinstance(layer, nn.Conv3d | nn.Linear)]

    def augment(self, inputs: Tensor) -> Tensor:
        batch, frames, height, width, _ = inputs.shape
        late, early = torch.rand(2, batch, 1, device=inputs.device) * 0.15
        moments = late + (1 - late - early) * torch.linspace(0, 1, frames, device=inputs.device)
        clips = inputs[torch.arange(batch)[:, None], (moments * (frames - 1)).round().long()]
        warp = torch.eye(2, 3, device=inputs.device) * (1 + 0.08 * noise(inputs, 1, 1)) + 0.05 * noise(inputs, 2, 3)
        warp[:, 0] *= torch.where(chance(warp[:, 0], 0.5), -1, 1)
        grid = nn.functional.affine_grid(warp, [batch, 1, height, width], align_corners=False)
        planes = clips.permute(0, 1, 4, 2, 3).flatten(1, 2).float()
        planes = nn.functional.grid_sample(planes, grid, "nearest", "border", align_corners=False)
        clips = planes.unflatten(1, (frames, 3)).permute(0, 1, 3, 4, 2)
        gain = (0.2 * noise(inputs, 1, 1, 1, 1) + 0.1 * noise(inputs, 1, 1, 1, 3)).exp()
        return (clips * gain + 15 * noise(inputs, 1, 1, 1, 1)).clamp(0, 255)

    def features(self, inputs: Tensor) -> Tensor:
        clips = inputs.float()
        if self.settings.half_size:
            clips = sum(clips[:, :, row::2, column::2] for row in (0, 1) for column in (0, 1)) / 4  # type: ignore[assignment]
        if checkpoint := CHECKPOINTS.get(self.settings.checkpoint):
            clips = (clips.flip(-1) if checkpoint.is_bgr else clips) - clips.new_tensor(checkpoint.mean)
        elif self.settings.motion:
            clips = (clips - clips.mean(1, keepdim=True)) / 32
        else:
            clips = (clips - 128) / 64
        return clips.contiguous().permute(0, 4, 1, 2, 3)  # channels stay last in memory

    def embed(self, features: Tensor) -> Tensor:
        return self.layers(features)

    @classmethod
    def settings_for(cls, dataset: Dataset, weights: dict[str, Tensor]) -> dict[str, Any]:
        return {"checkpoint": name} if (name := _checkpoint_of(weights)) else {}

    def own_weights(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        if not (checkpoint := _checkpoint_of(weights)):
            return weights
        ours = [name for name, layer in self.named_modules() if layer in self._weighted()]
        names = zip(ours, CHECKPOINTS[checkpoint].layers, strict=True)
        return {f"{our}.{part}": weights[f"{their}.{part}"] for our, their in names for part in ("weight", "bias")}


def _checkpoint_of(weights: dict[str, Tensor]) -> str | None:
    return next((name for name, row in CHECKPOINTS.items() if all(f"{x}.weight" in weights for x in row.layers)), None)


class _ShortConv3d(nn.Conv3d):
    """For the last block: oneDNN's bfloat16 weight gradient is garbage when there are fewer frames than taps."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float() if input.device.type == "cpu" else input)


def _pooling(block: int, as_checkpoints: bool) -> list[nn.Module]:
    is_last = block == len(_BLOCKS) - 1
    if block == 0:
        return [nn.MaxPool3d((1, 2, 2))]
    if as_checkpoints:
        return [nn.MaxPool3d(2, padding=(0, 1, 1) if is_last else 0)]
    if is_last:
        return [nn.ZeroPad3d((1, 1, 1, 1, 0, 0)), nn.MaxPool3d(3, 2, padding=(1, 0, 0))]
    return [nn.MaxPool3d(3, 2, padding=1)]


_BOTH = {"batch_size": 16, "validation_share": 0.05}
_PUBLISHED = {"epochs": 100, "optimizer": "sgd", "learning_rate": 1e-4, "momentum": 0.9, "schedule": "inverse"}
_SMALL = {"width": 0.25, "half_size": True, "batch_norm": True, "motion": True, "epochs": 12, "weight_decay": 0.05}
register_preset(C3D, "c3d", "The published C3D, on pixels; needs a GPU", **_BOTH | _PUBLISHED)
register_preset(C3D, "c3d-small", "A narrow C3D for CPUs", **_BOTH | _SMALL | ROBUST_TRAINING)
