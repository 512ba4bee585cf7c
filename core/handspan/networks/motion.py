"""Our own network for clips. One small encoder follows each hand's shape and place through time.

The left hand is mirrored and read by the same weights as the right, so either may be dominant, and each clip
teaches the encoder twice. Several such networks vote, which counts for much with few clips of each sign.

They would also agree on a sign that only partly fits. So four specialists, who each see just the handshape,
orientation, location or movement, must bear the answer out.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, frames_at, noses, signing_part
from handspan.landmarks.mending import mended
from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import ELBOWS
from handspan.networks.base import Network
from handspan.networks.clip_geometry import (
    ELBOW_POINT,
    HANDSHAPE,
    LOCATION,
    MOVEMENT,
    NOSE_POINT,
    ORIENTATION,
    PLACE,
    SHAPE,
    mirrored,
    nose_touch,
    palm_centres,
    scratch_probability,
    traits,
)
from handspan.networks.clip_sampling import sampled_hands
from handspan.networks.geometry import chance, noise
from handspan.networks.non_sign_clips import non_sign_clips
from handspan.networks.parts import Augmenting, Describing, Ensemble, LearningNonSigns, Summarising
from handspan.networks.recipes import ROBUST_TRAINING
from handspan.networks.registry import register_family, register_preset
from handspan.networks.tasks import MOVING_SIGNS, Declining
from handspan.networks.temporal_block import TemporalBlock
from handspan.validation import Schema, Share

MOMENTS = 48  # in an input; the network reads a quarter of them
_STEPS = 12
_LOW_HAND = 0.6  # shoulder widths below the shoulders
_SPECIALITIES = (HANDSHAPE, ORIENTATION, LOCATION, MOVEMENT)


class MotionSettings(Schema):
    width: int = Field(128, ge=16, le=1024, multiple_of=2)
    members: int = Field(3, ge=1, le=16)
    dropout: Share = 0.25


@register_family("motion")
class Motion(Network, Augmenting, Describing, Ensemble, LearningNonSigns, Summarising):
    task = MOVING_SIGNS.model_copy(update={"declining": Declining(ood_score="disagreement")})
    Settings = MotionSettings
    head: "_Vote"
    input_description = (
        "(batch, 48, 2, 23, 4): at 48 evenly spaced moments of the sign, for the left and the right side, the hand's "
        "21 points, the elbow and the nose. x, y and z are in shoulder widths from between the shoulders; the last "
        "value is 1 for a hand's points while it is raised, and otherwise 0."
    )

    def __init__(self, settings: MotionSettings, classes: int) -> None:
        super().__init__(settings, classes)
        width, narrow, dropout = settings.width, settings.width * 3 // 4, settings.dropout
        encoders = [_Encoder(_Whole(width), width, dropout) for _ in range(settings.members)]
        encoders += [_Encoder(_Reader(trait, narrow, narrow), narrow, dropout) for trait in _SPECIALITIES]
        self.encoders = nn.ModuleList(encoders)
        self.head = _Vote([encoder.size for encoder in encoders], settings.members, classes)

    def prepare(self, landmarks: Landmarks) -> np.ndarray:
        sign = signing_part(mended(landmarks))
        origin, width = body_frame(sign)
        frames = frames_at(sign.times, np.linspace(0, 1, MOMENTS))
        inputs = np.pad(sampled_hands(sign, origin, MOMENTS), ((0, 0), (0, 0), (0, 2), (0, 0)))
        inputs[:, :, ELBOW_POINT, :2] = sign.pose[frames][:, ELBOWS, :2] - origin
        inputs[:, :, NOSE_POINT, :2] = noses(sign.points[frames])[:, None] - origin
        inputs[..., :3] /= width
        # Without a face, as in some landmark files, the nose is where it usually is.
        inputs[:, :, NOSE_POINT, 1] = np.nan_to_num(inputs[:, :, NOSE_POINT, 1], nan=-0.65)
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
        x = torch.where(chance(x, 0.5), mirrored(x), x)

        hands = x[..., :HAND_POINTS, :3]
        palms = palm_centres(hands)
        shapes = (hands - palms).transpose(1, 2).flatten(2, 3) @ _random_turn(x)
        middle = palms.mean(1, keepdim=True)
        paths = middle + (palms - middle) * (0.22 * noise(x, 1, 1, 1, 3)).exp() + 0.035 * noise(x, 1, 2, 1, 3)
        hands[:] = (
            shapes.unflatten(2, (_STEPS, HAND_POINTS)).transpose(1, 2) + paths + 0.009 * noise(x, 1, 2, HAND_POINTS, 3)
        )

        x[..., :2] += 0.07 * noise(x, 1, 1, 1, 2)  # the shoulders are found less exactly than the face
        view = torch.eye(2, device=x.device) + 0.15 * noise(x, 2, 2)
        x[..., :2] = (x[..., :2].flatten(1, 3) @ view).view_as(x[..., :2])
        x[..., 3] *= (torch.rand(len(x), _STEPS // 4, 2, 1, device=x.device) > 0.1).repeat_interleave(4, 1)
        # A hand that stays low while the other signs may only be lying there, in view for one signer and not the next.
        highest = torch.where(x[..., 0, 3] > 0, palms[..., 0, 1], torch.inf).amin(1)
        is_idle = (highest > _LOW_HAND) & (highest > highest.flip(1) + 0.3)
        x[..., 3] *= ~(is_idle & chance(is_idle, 0.5))[:, None, :, None]
        return x

    def non_signs(self, inputs: Tensor, labels: Iterable[str]) -> Tensor:
        return torch.cat([non_sign_clips(clips) for clips in inputs.split(256)])

    def views(self, inputs: Tensor) -> list[Tensor]:
        # No mirrored view: the network gives the same answer for it.
        return [inputs[:, torch.linspace(start, MOMENTS - 1 - start, _STEPS).round().long()] for start in (1, 3, 5)]

    def features(self, inputs: Tensor) -> Tensor:
        """(batch, 12, 2, 254). An input that has not been through `augment` or `views` is thinned here."""
        return traits(self.views(inputs)[1] if inputs.shape[1] == MOMENTS else inputs)

    def embed(self, features: Tensor) -> Tensor:
        return torch.cat([encoder(features) for encoder in self.encoders], 1)

    def member_logits(self, features: Tensor) -> Tensor:
        return self.head.each(self.embed(features))

    def describe(self, inputs: Tensor, embeddings: Tensor) -> Tensor:
        """The specialists', which keep the traits apart, and so suit signs that it never learned."""
        return embeddings[:, None, sum(self.head.sizes[: self.head.voters]) :]

    def fit_statistics(self, batches: Iterable[Tensor], targets: Tensor, labels: Sequence[str]) -> None:
        touches = torch.cat([nose_touch(inputs).cpu() for inputs in batches])
        for target in targets.unique():
            self.head.usual_touch[target] = touches[targets == target].median()

    def non_sign_probability(self, inputs: Tensor, logits: Tensor) -> Tensor:
        usual_touch = self.head.usual_touch[logits[:, : self.classes].argmax(1)]
        return super().non_sign_probability(inputs, logits).maximum(scratch_probability(inputs, usual_touch))

    def disagreement(self, embeddings: Tensor, named: Tensor) -> Tensor:
        logits = self.head.each(embeddings)
        # Without the voters' "none": a stranger who makes one trait differently would be marked down for it again.
        groups = logits[: self.head.voters, :, : self.classes], logits[self.head.voters :]
        voters, specialists = (-group.log_softmax(2).mean(0).gather(1, named[:, None])[:, 0] for group in groups)
        return ((voters + specialists) / 2).sqrt()


def _random_turn(like: Tensor) -> Tensor:
    """(batch, 2, 3, 3): for each hand, nearly a rotation in space."""
    spin = (noise(like, 2, 3, 3) * 0.35).triu(1)
    spin = spin - spin.transpose(-1, -2)
    return torch.eye(3, device=like.device) + spin + spin @ spin / 2 + 0.1 * noise(like, 2, 3, 3)


class _Whole(nn.Module):
    """Reads all of a hand's traits at one moment."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shape = _Reader(SHAPE, width // 2 + 32, width // 2)
        self.place = _Reader(PLACE, width // 2, width // 2)

    def forward(self, features: Tensor) -> Tensor:
        shape = self.shape(features)
        # Handshapes are often mistracked, so place and movement must learn to manage alone.
        return torch.cat([shape * ~chance(shape, 0.2) if self.training else shape, self.place(features)], -1)


class _Reader(nn.Module):
    def __init__(self, trait: slice, hidden: int, width: int) -> None:
        super().__init__()
        self.trait = trait
        self.layers = nn.Sequential(nn.Linear(trait.stop - trait.start, hidden), nn.GELU(), nn.Linear(hidden, width))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features[..., self.trait])


class _Encoder(nn.Module):
    def __init__(self, reader: nn.Module, width: int, dropout: float) -> None:
        super().__init__()
        self.reader, self.size = reader, 2 * width
        self.blocks = nn.Sequential(TemporalBlock(width, 1), TemporalBlock(width, 2), nn.LayerNorm(width))
        self.pooled = nn.Sequential(nn.BatchNorm1d(self.size), nn.Dropout(dropout))

    def forward(self, features: Tensor) -> Tensor:
        x = self.blocks(self.reader(features).transpose(1, 2).flatten(0, 1))  # each hand is a sequence of its own
        x = x.reshape(-1, 2 * _STEPS, x.shape[-1])
        return self.pooled(torch.cat([x.mean(1), x.amax(1)], -1).float())


class _Vote(nn.Module):
    """Only the first `voters` encoders name the sign."""

    usual_touch: Tensor

    def __init__(self, sizes: list[int], voters: int, classes: int) -> None:
        super().__init__()
        self.sizes, self.voters = sizes, voters
        self.heads = nn.ModuleList(nn.Linear(size, classes + 1) for size in sizes)
        self.register_buffer("usual_touch", torch.zeros(classes))

    def each(self, embeddings: Tensor) -> Tensor:
        """(encoders, batch, classes and none)"""
        return torch.stack([head(x) for head, x in zip(self.heads, embeddings.split(self.sizes, 1), strict=True)])

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.each(embeddings)[: self.voters].mean(0)


_RECIPE = ROBUST_TRAINING | {"epochs": 35, "batch_size": 32, "learning_rate": 3e-3, "weight_decay": 0.1}
_RECIPE |= {"balanced": True, "draws_per_sign": 25, "validation_share": 0.2, "refit": True}
register_preset(Motion, "motion", "Ours for clips: handshape, place and movement", **_RECIPE)
