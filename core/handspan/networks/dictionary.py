"""Our encoder for large vocabularies, and for learning new signs from few examples.

Both hands go through the same weights, the left as its mirror image, so either may be dominant. It needs nothing of
the body but the shoulders and the nose, which nearly every landmark file has.
"""

from collections.abc import Iterable

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, frames_at, noses, signing_part
from handspan.landmarks.mending import mended
from handspan.landmarks.points import HAND_POINTS
from handspan.landmarks.skeleton import NOSE
from handspan.networks.base import Network
from handspan.networks.clip_geometry import NOSE_POINT, nose_touch, scratch_probability
from handspan.networks.clip_sampling import sampled_hands
from handspan.networks.cosine_head import CosineHead
from handspan.networks.geometry import chance
from handspan.networks.parts import Augmenting, DetectingNonSigns, SharingSigns, Summarising
from handspan.networks.recipes import ROBUST_TRAINING
from handspan.networks.registry import register_family, register_preset
from handspan.networks.sign_augmentation import augmented
from handspan.networks.sign_features import PLACE_SIZE, SHAPE_SIZE, Sign, sign_features
from handspan.networks.tasks import MOVING_SIGNS, Declining, FewShotMatching
from handspan.networks.temporal_block import TemporalBlock
from handspan.validation import Schema, Share

MOMENTS = 32  # in an input, of which the network reads `steps`
_TRIMS = (0.03, 0.09, 0.15)  # of either end, in each view
_USUAL_NOSE = (0.0, -0.58)
_HEADS = 4
# Chosen on the first of WLASL's five groups of signers.
_DECLINING = Declining(
    prototypes_per_sign=1,
    least_distance=1.15,
    margin=1 / 0.83,
    even_chance=0.83,
    steepness=6,
    temperature=1.1,
    outside_odds=3,
    least_inside=0.03,
)
_FEW_SHOT = FewShotMatching(threshold=1.3, handicap=1.25, doubt_handicap=0.5)


class DictionarySettings(Schema):
    width: int = Field(192, ge=24, le=1536, multiple_of=12)
    blocks: int = Field(3, ge=0, le=12)
    steps: int = Field(14, ge=2, lt=MOMENTS)
    embedding: int = Field(256, ge=8, le=2048)
    dropout: Share = 0.2
    one_handed: Share = 0.25  # of the symmetric signs in training
    shared_signs: bool = True  # look for words that are made with one sign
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
class Dictionary(Network, Augmenting, DetectingNonSigns, SharingSigns, Summarising):
    task = MOVING_SIGNS.model_copy(update={"declining": _DECLINING, "few_shot": _FEW_SHOT})
    Settings = DictionarySettings
    head: CosineHead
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
        self.blocks = nn.Sequential(
            *(TemporalBlock(width, 1 + n % 3) for n in range(settings.blocks)), nn.LayerNorm(width)
        )
        self.attention = nn.Linear(width, _HEADS)
        self.pooled = nn.Sequential(
            nn.BatchNorm1d(2 * width),
            nn.Dropout(settings.dropout),
            nn.Linear(2 * width, settings.embedding, bias=False),
            nn.BatchNorm1d(settings.embedding),
        )
        self.head = CosineHead(settings.embedding, classes)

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
        shape, place = self.shape(features[..., :SHAPE_SIZE]), self.place(features[..., SHAPE_SIZE:])
        if self.training and self.settings.place:
            shape = shape * ~chance(shape, 0.1)  # handshapes are often mistracked
        x = torch.cat(
            [shape if self.settings.handshape else 0 * shape, place if self.settings.place else 0 * place], -1
        )
        x = self.blocks(x + self.other_hand(x.flip(1)) if self.other_hand else x)  # (batch, side, time, width)
        attended = (x.unflatten(-1, (_HEADS, -1)) * self.attention(x).softmax(2)[..., None]).sum(2).flatten(2)
        return self.pooled(torch.cat([attended, x.amax(2)], -1).amax(1).float())

    def fit_statistics(self, batches: Iterable[Tensor], targets: Tensor) -> None:
        with torch.no_grad():
            rows = [(self.embed(self.features(inputs)), nose_touch(inputs)) for inputs in batches]
        embeddings, touches = map(torch.cat, zip(*rows, strict=True))
        self.head.refine(embeddings, targets := targets.to(embeddings.device), self.settings.shared_signs)
        self.head.usual_touch.scatter_reduce_(0, targets, touches, "mean", include_self=False)

    def non_sign_probability(self, inputs: Tensor, logits: Tensor) -> Tensor:
        # The other signs do not decline a scratch: it is too like those made at the mouth.
        return scratch_probability(inputs, self.head.usual_touch[logits.argmax(1)])

    @property
    def signs(self) -> Tensor:
        return self.head.signs


_RECIPE = ROBUST_TRAINING | {"weight_decay": 0.08, "logit_margin": 2, "refit": True}
register_preset(
    Dictionary,
    "dictionary",
    "Ours for thousands of signs; makes asl-dictionary",
    **_RECIPE | {"optimizer": "muon", "epochs": 80, "batch_size": 192, "learning_rate": 8e-3},
    twin_weight=0.7,
    validation_share=0,  # calibrating would train it twice
    half_precision=True,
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
)
