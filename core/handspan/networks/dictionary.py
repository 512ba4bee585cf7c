"""Our encoder for large vocabularies, and for learning new signs from few examples.

Both hands go through the same weights, the left as its mirror image, so either may be dominant. It needs nothing of
the body but the shoulders and the nose, which nearly every landmark file has.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.functional import normalize

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, frames_at, noses, signing_part
from handspan.landmarks.mending import mended
from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import NOSE
from handspan.networks.attention_block import AttentionBlock
from handspan.networks.base import Network
from handspan.networks.clip_geometry import NOSE_POINT, nose_touch, scratch_probability
from handspan.networks.clip_sampling import sampled_hands
from handspan.networks.cosine_head import CosineHead
from handspan.networks.geometry import chance
from handspan.networks.parts import Augmenting, Blending, DetectingNonSigns, Quantised, SharingSigns, Summarising
from handspan.networks.recipes import ROBUST_TRAINING
from handspan.networks.registry import register_family, register_preset
from handspan.networks.sign_augmentation import augmented
from handspan.networks.sign_features import PLACE_SIZE, SHAPE_SIZE, Sign, sign_features
from handspan.networks.sign_sharing import shared_signs, word_priors
from handspan.networks.tasks import MOVING_SIGNS, Declining, FewShotMatching
from handspan.networks.temporal_block import TemporalBlock
from handspan.validation import Schema, Share

MOMENTS = 32  # in an input, of which the network reads `steps`
_TRIMS = (0.03, 0.09, 0.15)  # of either end, in each view
_USUAL_NOSE = (0.0, -0.58)
_HEADS = 4
_PART_WEIGHTS = (1, 0.7, 0.85)  # of the embedding, the handshape and the place; chosen on KArSL
# Chosen on the first of WLASL's five groups of signers.
_DECLINING = Declining(
    prototypes_per_sign=1,
    least_distance=1.2,
    margin=1 / 0.83,
    even_chance=0.83,
    steepness=6,
    temperature=1.1,
    outside_odds=4.5,
    least_inside=0.02,
)
_FEW_SHOT = FewShotMatching(threshold=1.25, handicap=1.1, doubt_handicap=0.5)


class DictionarySettings(Schema):
    width: int = Field(192, ge=24, le=1536, multiple_of=12)
    blocks: int = Field(3, ge=0, le=12)
    steps: int = Field(12, ge=2, lt=MOMENTS)
    embedding: int = Field(192, ge=8, le=2048)
    dropout: Share = 0.2
    one_handed: Share = 0.25  # of the symmetric signs in training
    mixup: Share = 0.7  # of a training batch, which is blended with another sign
    neighbour_smoothing: Share = 0.25  # of each target, which goes to the signs most like it
    shared_signs: bool = True  # look for words that are made with one sign
    traits: bool = False  # name a sign by its traits as well as its embedding
    # The encoder's parts, for a study to remove.
    handshape: bool = True
    place: bool = True
    other_hand: bool = True

    @model_validator(mode="after")
    def _reads_something(self) -> "DictionarySettings":
        if not (self.handshape or self.place):
            raise ValueError("handshape and place cannot both be false")
        return self


@register_family("dictionary")
class Dictionary(Network, Augmenting, Blending, DetectingNonSigns, Quantised, SharingSigns, Summarising):
    task = MOVING_SIGNS.model_copy(update={"declining": _DECLINING, "few_shot": _FEW_SHOT})
    Settings = DictionarySettings
    head: CosineHead
    usual_traits: Tensor
    input_description = (
        "(batch, 32, 2, 23, 4): at 32 evenly spaced moments of the sign, for the left and the right side, the hand's "
        "21 points, the median of the pose's nose over the sign, and the nose at that moment. x, y and z are in "
        "shoulder widths from between the shoulders; the last value is 1 for a raised hand's points, and otherwise 0."
    )

    def __init__(self, settings: DictionarySettings, classes: int) -> None:
        super().__init__(settings, classes)
        width, third = settings.width, settings.width // 3
        self.shape = nn.Sequential(nn.Linear(SHAPE_SIZE, width), nn.GELU(), nn.Linear(width, 2 * third))
        self.place = nn.Sequential(nn.Linear(PLACE_SIZE, 2 * third), nn.GELU(), nn.Linear(2 * third, third))
        self.other_hand = nn.Linear(width, width) if settings.other_hand else None
        blocks: list[nn.Module] = [TemporalBlock(width, 1 + n % 3) for n in range(settings.blocks)]
        if blocks:
            blocks.insert(1, AttentionBlock(width, settings.other_hand))
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
        self.widened = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU())
        self.attention = nn.Linear(width, _HEADS)
        self.pooled = nn.Sequential(
            nn.BatchNorm1d(4 * width),
            nn.Dropout(settings.dropout),
            nn.Linear(4 * width, settings.embedding, bias=False),
            nn.BatchNorm1d(settings.embedding),
        )
        self.head = CosineHead(settings.embedding, classes)
        self.register_buffer("usual_traits", torch.zeros(width))

    def prepare(self, landmarks: Landmarks) -> np.ndarray:
        sign = signing_part(mended(landmarks))
        origin, width = body_frame(sign)
        inputs = np.pad(sampled_hands(sign, origin, MOMENTS), ((0, 0), (0, 0), (0, 2), (0, 0)))
        inputs[..., :3] *= inputs[..., 3:] / width
        # One place throughout, as in the data that the bundled model learned from.
        found = sign.pose[~np.isnan(sign.pose[:, NOSE, 0]), NOSE, :2]
        inputs[:, :, HAND_POINTS, :2] = fixed = (np.median(found, 0) - origin) / width if len(found) else _USUAL_NOSE
        moving = (noses(sign.points[frames_at(sign.times, np.linspace(0, 1, MOMENTS))]) - origin) / width
        inputs[:, :, NOSE_POINT, :2] = np.where(np.isnan(moving), fixed, moving)[:, None]
        return np.nan_to_num(inputs)

    def augment(self, inputs: Tensor) -> Tensor:
        return augmented(inputs, self.settings.steps, self.settings.one_handed)

    def views(self, inputs: Tensor) -> list[Tensor]:
        # No mirrored view: the network gives the same answer for it.
        moments = (np.linspace(trim, 1 - trim, self.settings.steps) * (MOMENTS - 1) for trim in _TRIMS)
        return [inputs[:, view.round().astype(int).tolist()] for view in moments]

    def features(self, inputs: Tensor) -> Tensor:
        """An input that has not been through `augment` or `views` is thinned here."""
        return sign_features(Sign.of(self.views(inputs)[1] if inputs.shape[1] == MOMENTS else inputs))

    def embed(self, features: Tensor) -> Tensor:
        """The embedding, and outside training the traits after it."""
        shape, place = self._frames(features)
        embedding = self._pooled(shape, place)
        return embedding if self.training else self._described(embedding, _traits(shape, place, features))

    def _frames(self, features: Tensor) -> tuple[Tensor, Tensor]:
        shape, place = self.shape(features[..., :SHAPE_SIZE]), self.place(features[..., SHAPE_SIZE:])
        if self.training and self.settings.place:
            shape = shape * ~chance(shape, 0.1)  # handshapes are often mistracked
        return shape if self.settings.handshape else 0 * shape, place if self.settings.place else 0 * place

    def _pooled(self, shape: Tensor, place: Tensor) -> Tensor:
        x = self._mixed(torch.cat([shape, place], -1))
        x = self.blocks(x + self.other_hand(x.flip(1)) if self.other_hand else x)  # (batch, side, time, width)
        weights, x = self.attention(x).softmax(2), self.widened(x)
        attended = (x.unflatten(-1, (_HEADS, -1)) * weights[..., None]).sum(2).flatten(2)
        return self.pooled(torch.cat([attended, x.amax(2)], -1).amax(1).float())

    def _mixed(self, rows: Tensor) -> Tensor:
        """Mixup. Batches are shuffled, so a row's share of its neighbour can follow from its place."""
        if not (self.training and self.settings.mixup):
            return rows
        shares = torch.linspace(1 - 1 / self.settings.mixup, 1, len(rows), device=rows.device).clamp(min=0) / 2
        return rows.lerp(rows.roll(1, 0), shares.to(rows.dtype).view(-1, *[1] * (rows.dim() - 1)))

    def blended(self, targets: Tensor) -> Tensor:
        return self._mixed(targets.lerp(self.head.neighbours(targets), self.settings.neighbour_smoothing))

    def _described(self, embedding: Tensor, traits: Tensor) -> Tensor:
        shape, place = (traits - self.usual_traits).split(2 * self.settings.width // 3, 1)
        weighted = zip((embedding, shape, place), _PART_WEIGHTS, strict=True)
        return torch.cat([weight * normalize(part, dim=1) for part, weight in weighted], 1)

    @torch.no_grad()
    def fit_statistics(self, batches: Iterable[Tensor], targets: Tensor, labels: Sequence[str]) -> None:
        rows = []
        for inputs in batches:
            shape, place = self._frames(features := self.features(inputs))
            rows.append((self._pooled(shape, place), _traits(shape, place, features), nose_touch(inputs)))
        embeddings, traits, touches = map(torch.cat, zip(*rows, strict=True))
        if not self.usual_traits.any():  # a parent's, from many more signs, are kept
            self.usual_traits.copy_(traits.mean(0))
        head, targets = self.head, targets.to(embeddings.device)
        if self.settings.shared_signs:
            head.signs.copy_(shared_signs(embeddings, targets, self.classes))
            head.bias.copy_(word_priors(labels, head.signs, targets))
        read = self._described(embeddings, traits) if self.settings.traits else normalize(embeddings, dim=1)
        head.refine(read, targets, is_crowded=self.settings.shared_signs)
        head.usual_touch.scatter_reduce_(0, targets, touches, "mean", include_self=False)

    def non_sign_probability(self, inputs: Tensor, logits: Tensor) -> Tensor:
        # The other signs do not decline a scratch: it is too like those made at the mouth.
        return scratch_probability(inputs, self.head.usual_touch[logits.argmax(1)])

    @property
    def signs(self) -> Tensor:
        return self.head.signs


def _traits(shape: Tensor, place: Tensor, features: Tensor) -> Tensor:
    """The mean handshape, and the places reached. The embedding learns to ignore much of both, as ASL allows, but
    other signs may differ in nothing else."""
    is_up = features.abs().amax(-1, keepdim=True).sign()
    mean_shape = (shape * is_up).sum((1, 2)) / is_up.sum((1, 2)).clamp(min=1)
    return torch.cat([mean_shape, (place - 100 * (1 - is_up)).amax((1, 2))], 1).float()


_RECIPE = ROBUST_TRAINING | {"weight_decay": 0.25, "logit_margin": 1.2, "refit": True}
register_preset(
    Dictionary,
    "dictionary",
    "Ours for thousands of signs; makes asl-dictionary",
    **_RECIPE | {"optimizer": "muon", "epochs": 60, "batch_size": 192, "learning_rate": 8e-3},
    twin_weight=0.7,
    validation_share=0,  # calibrating would train it twice
)
register_preset(
    Dictionary,
    "transfer",
    "asl-dictionary, fine-tuned: best for few clips; non-commercial",
    **_RECIPE | {"epochs": 12, "batch_size": 32, "learning_rate": 1e-3, "balanced": True, "draws_per_sign": 25},
    init="asl-dictionary",
    validation_share=0.2,
    declining={"least_distance": 1.25},  # a few signers show less of a sign's spread than WLASL's many
    shared_signs=False,
    traits=True,
    neighbour_smoothing=0,
)
