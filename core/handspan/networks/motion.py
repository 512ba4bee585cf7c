"""Our own network for clips. One small encoder follows each hand's shape and place through time.

The left hand is mirrored and read by the same weights as the right, so either may be dominant, and each clip
teaches the encoder twice. Several such networks vote, which counts for much with few clips of each sign.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from handspan.errors import HandspanError
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, frames_at, raised_hands, signing_part
from handspan.landmarks.mending import mended
from handspan.landmarks.points import HAND_POINTS, both_hands
from handspan.landmarks.skeleton import ELBOWS, INDEX_KNUCKLE, LITTLE_KNUCKLE, NOSE, PALM, WRIST
from handspan.networks.base import Network
from handspan.networks.geometry import chance, flip_x, length, noise
from handspan.networks.hand_geometry import PARENTS

MOMENTS = 48  # in an input; the network reads a quarter of them
_STEPS = 12
_ELBOW, _NOSE = HAND_POINTS, HAND_POINTS + 1
_LONGEST_GAP_SECONDS = 0.4
_LOW_HAND = 0.6  # shoulder widths below the shoulders
_KEY_POINTS = [0, 4, 8, 12, 20]
_SPANNED = torch.tensor([0, 4, 8, 12, 16, 20, 5, 17, 6, 10])[torch.triu_indices(10, 10, 1)].tolist()
_SHAPE_SIZE, _PLACE_SIZE = 171, 83


@dataclass(frozen=True)
class Settings:
    width: int = 128
    members: int = 4
    dropout: float = 0.25

    def __post_init__(self) -> None:
        if not (16 <= self.width <= 1024 and self.width % 2 == 0 and 1 <= self.members <= 16 and 0 <= self.dropout < 1):
            raise HandspanError("width must be even and 16 to 1024, members 1 to 16, and dropout from 0 to under 1.")


class Motion(Network):
    kind = "clip"
    settings_type = Settings
    head: "_Vote"
    input_description = (
        "(batch, 48, 2, 23, 4): at 48 evenly spaced moments of the sign, for the left and the right side, the hand's "
        "21 points, the elbow and the nose. x, y and z are in shoulder widths from between the shoulders; the last "
        "value is 1 for a hand's points while it is raised, and otherwise 0."
    )

    def __init__(self, settings: Settings, classes: int) -> None:
        super().__init__(settings, classes)
        self.members = nn.ModuleList(_Encoder(settings) for _ in range(settings.members))
        self.head = _Vote(settings, classes)

    def prepare(self, landmarks: Landmarks, jitter: bool = False) -> np.ndarray:
        sign = signing_part(mended(landmarks))
        origin, width = body_frame(sign)
        shares = np.linspace(0, 1, MOMENTS)
        moments = sign.times[0] + shares * (sign.times[-1] - sign.times[0])
        hands, raised = both_hands(sign.points)[..., :3], raised_hands(sign.points)
        if not raised.any():
            raised = ~np.isnan(hands[:, :, 0, 0])
        pose = sign.pose[frames_at(sign.times, shares), :, :2] - origin
        inputs = np.zeros((MOMENTS, 2, HAND_POINTS + 2, 4), np.float32)
        for side in (0, 1):
            if len(times := sign.times[raised[:, side]]):
                inputs[:, side, :HAND_POINTS] = _resampled(hands[raised[:, side], side] - [*origin, 0], times, moments)
            inputs[:, side, _ELBOW, :2], inputs[:, side, _NOSE, :2] = pose[:, ELBOWS[side]], pose[:, NOSE]
        inputs[..., :3] /= width
        # Without a face, as in some landmark files, the nose is where it usually is.
        inputs[:, :, _NOSE, 1] = np.nan_to_num(inputs[:, :, _NOSE, 1], nan=-0.65)
        return np.nan_to_num(inputs)

    def augment(self, inputs: Tensor) -> Tensor:
        pace = (
            functional.interpolate(0.6 * noise(inputs, 1, 4), _STEPS, mode="linear", align_corners=True)[:, 0]
            .exp()
            .cumsum(1)
        )
        pace = (pace - pace[:, :1]) / (pace[:, -1:] - pace[:, :1])
        late, early = 0.2 * torch.rand(2, len(inputs), 1, device=inputs.device)
        moments = ((late + (1 - late - early) * pace) * (MOMENTS - 1)).round().long()
        x = inputs[torch.arange(len(inputs))[:, None], moments]
        x = torch.where(chance(x, 0.5), _mirrored(x), x)

        hands = x[..., :HAND_POINTS, :3]
        palms = hands[..., list(PALM), :].mean(3, keepdim=True)
        shapes = (hands - palms).transpose(1, 2).flatten(2, 3) @ _random_turn(x)
        middle = palms.mean(1, keepdim=True)
        paths = middle + (palms - middle) * (0.22 * noise(x, 1, 1, 1, 3)).exp() + 0.075 * noise(x, 1, 2, 1, 3)
        hands[:] = (
            shapes.unflatten(2, (_STEPS, HAND_POINTS)).transpose(1, 2) + paths + 0.009 * noise(x, 1, 2, HAND_POINTS, 3)
        )

        view = torch.eye(2, device=x.device) + 0.15 * noise(x, 2, 2)
        x[..., :2] = (x[..., :2].flatten(1, 3) @ view).view_as(x[..., :2])
        x[..., 3] *= (torch.rand(len(x), _STEPS // 4, 2, 1, device=x.device) > 0.1).repeat_interleave(4, 1)
        # A hand that stays low while the other signs may only be lying there, in view for one signer and not the next.
        highest = torch.where(x[..., 0, 3] > 0, palms[..., 0, 1], torch.inf).amin(1)
        is_idle = (highest > _LOW_HAND) & (highest > highest.flip(1) + 0.3)
        x[..., 3] *= ~(is_idle & chance(is_idle, 0.5))[:, None, :, None]
        return x

    def views(self, inputs: Tensor) -> list[Tensor]:
        # No mirrored view: the network gives the same answer for it.
        return [inputs[:, torch.linspace(start, MOMENTS - 1 - start, _STEPS).round().long()] for start in (1, 3, 5)]

    def features(self, inputs: Tensor) -> Tensor:
        """(batch, 12, 2, 254). An input that has not been through `augment` or `views` is thinned here."""
        x = self.views(inputs)[1] if inputs.shape[1] == MOMENTS else inputs
        x = torch.stack([flip_x(x[:, :, 0]), x[:, :, 1]], 2)
        is_up = x[..., 0, 3:]
        return torch.cat([_shape(x[..., :HAND_POINTS, :3]), _place(x, is_up)], -1) * is_up

    def embed(self, features: Tensor) -> Tensor:
        return torch.cat([member(features) for member in self.members], 1)

    def training_logits(self, features: Tensor) -> Tensor:
        return self.head.each(self.embed(features))


def _resampled(hand: np.ndarray, times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(moments, 21, xyz and whether it is there). Short gaps are bridged, as when a fast hand blurs."""
    position = np.interp(moments, times, np.arange(len(times)))
    before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
    share = (position - before)[:, None, None]
    is_bridged = (before != after) & (times[after] - times[before] < _LONGEST_GAP_SECONDS)
    is_there = is_bridged | (np.minimum(abs(times[before] - moments), abs(times[after] - moments)) < 0.04)
    flags = np.broadcast_to(is_there[:, None, None], (len(moments), HAND_POINTS, 1))
    return np.concatenate([hand[before] * (1 - share) + hand[after] * share, flags], -1)


def _mirrored(inputs: Tensor) -> Tensor:
    return flip_x(inputs.flip(2))


def _random_turn(like: Tensor) -> Tensor:
    """(batch, 2, 3, 3): for each hand, nearly a rotation in space."""
    spin = (noise(like, 2, 3, 3) * 0.35).triu(1)
    spin = spin - spin.transpose(-1, -2)
    return torch.eye(3, device=like.device) + spin + spin @ spin / 2 + 0.1 * noise(like, 2, 3, 3)


def _shape(hands: Tensor) -> Tensor:
    bones = (hands - hands[..., PARENTS, :])[..., 1:, :]
    lengths = length(bones)[..., None]
    size = 3 * lengths.mean(-2, keepdim=True) + 1e-4
    local = (hands - hands[..., list(PALM), :].mean(-2, keepdim=True)) / size
    spans = length(local[..., _SPANNED[0], :] - local[..., _SPANNED[1], :])
    edges = (local[..., knuckle, :] - local[..., WRIST, :] for knuckle in (INDEX_KNUCKLE, LITTLE_KNUCKLE))
    facing = functional.normalize(torch.linalg.cross(*edges), dim=-1)
    return torch.cat(
        [local.flatten(-2), (bones / (lengths + size / 30)).flatten(-2), 1.5 * (spans - 1), 2 * facing], -1
    )


def _place(x: Tensor, is_up: Tensor) -> Tensor:
    keys = x[..., _KEY_POINTS, :2]  # (batch, time, side, point, xy)
    others, are_both_up = flip_x(keys.flip(2)), is_up * is_up.flip(2)
    from_nose = keys - x[..., _NOSE:, :2]
    steps = (keys[:, 1:] - keys[:, :-1]).flatten(-2) * is_up[:, 1:] * is_up[:, :-1]
    middle = (keys * is_up[..., None]).sum(1, keepdim=True) / (is_up[..., None].sum(1, keepdim=True) + 1e-3)
    parts = [
        1.5 * keys.flatten(-2),
        1.5 * from_nose.flatten(-2),
        3 * (-3 * length(from_nose)).exp(),
        3 * (keys - middle).flatten(-2),
        2 * (4 * functional.pad(steps, (0, 0, 0, 0, 1, 0))).tanh(),
        (2 * (keys - others).flatten(-2)).tanh() * are_both_up,
        1.5 * (-4 * length(keys[..., None, :] - others[..., None, :, :])).exp().flatten(-2) * are_both_up,
        2 * (keys[..., 0, :] - x[..., _ELBOW, :2]),
        is_up,
    ]
    return torch.cat(parts, -1)


class _Block(nn.Module):
    """Mixes each channel with its neighbours in time, then the channels with each other."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.norm = nn.LayerNorm(width)
        self.taps = nn.Parameter(0.5 * torch.randn(3, width))
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(self.norm(x), (0, 0, self.reach, self.reach))
        before, now, after = (padded[:, tap * self.reach :][:, :_STEPS] * self.taps[tap] for tap in range(3))
        change = self.mix(before + now + after)
        return x + (change * functional.dropout(torch.ones_like(x[:, :1, :1]), 0.1) if self.training else change)


class _Encoder(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, half = settings.width, settings.width // 2
        self.shape = nn.Sequential(nn.Linear(_SHAPE_SIZE, half + 32), nn.GELU(), nn.Linear(half + 32, half))
        self.place = nn.Sequential(nn.Linear(_PLACE_SIZE, half), nn.GELU(), nn.Linear(half, half))
        self.blocks = nn.Sequential(_Block(width, 1), _Block(width, 2), nn.LayerNorm(width))
        self.pooled = nn.Sequential(nn.BatchNorm1d(2 * width), nn.Dropout(settings.dropout))

    def forward(self, features: Tensor) -> Tensor:
        shape = self.shape(features[..., :_SHAPE_SIZE])
        # Handshapes are often mistracked, so place and movement must learn to manage alone.
        x = torch.cat(
            [shape * ~chance(shape, 0.2) if self.training else shape, self.place(features[..., _SHAPE_SIZE:])], -1
        )
        x = self.blocks(x.transpose(1, 2).flatten(0, 1))  # each hand is a sequence of its own
        x = x.reshape(-1, 2 * _STEPS, x.shape[-1])
        return self.pooled(torch.cat([x.mean(1), x.amax(1)], -1).float())


class _Vote(nn.Module):
    def __init__(self, settings: Settings, classes: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(2 * settings.width, classes) for _ in range(settings.members))

    def each(self, embeddings: Tensor) -> Tensor:
        """(members, batch, classes)"""
        return torch.stack(
            [head(part) for head, part in zip(self.heads, embeddings.chunk(len(self.heads), 1), strict=True)]
        )

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.each(embeddings).mean(0)
