"""Our own family for alphabets: `handshape` for pictures, and beside it a reader of spelling in motion."""

from typing import Any

from pydantic import Field, PositiveInt
from torch import Tensor

from handspan.datasets import DEFAULT_DATASET, Dataset
from handspan.labels import STROKES
from handspan.networks.handshape import STILL_TRAINING, Handshape, HandshapeSettings
from handspan.networks.registry import register_family, register_preset
from handspan.networks.spelling_reader import Reader
from handspan.networks.tasks import HANDSHAPES, SpellingDecoding
from handspan.spelling_symbols import MARKS


class SpellingSettings(HandshapeSettings):
    reader_width: int = Field(128, ge=8, le=2048)
    dilations: tuple[PositiveInt, ...] = Field((1, 2, 4, 8, 16, 1), min_length=1, max_length=32)
    rate: int = Field(20, ge=5, le=60)  # steps a second
    streams: PositiveInt = 1200  # made up for each epoch
    stream_batch_size: PositiveInt = 12
    stills: str = ""  # when it learns from spelled phrases: a dataset of still letters to learn from as well


@register_family("spelling")
class Spelling(Handshape):
    task = HANDSHAPES.model_copy(update={"objective": "spelling", "decoder": SpellingDecoding()})
    Settings = SpellingSettings

    def __init__(self, settings: SpellingSettings, classes: int) -> None:
        super().__init__(settings, classes)
        self.reader = Reader(classes, settings.reader_width, settings.dilations, settings.hands)

    @classmethod
    def settings_for(cls, dataset: Dataset, weights: dict[str, Tensor]) -> dict[str, Any]:
        return {} if dataset.kind == "clip" else super().settings_for(dataset, weights)

    def own_weights(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Phrases may add digits and punctuation after the letters that the checkpoint knows."""
        weights = dict(weights)
        for name, own in self.reader.head[-1].state_dict(prefix=f"reader.head.{len(self.reader.head) - 1}.").items():
            known, grown = weights[name], own.clone()
            letters = min(len(known), len(own)) - MARKS
            grown[:letters], grown[-MARKS:] = known[:letters], known[-MARKS:]
            weights[name] = grown
        return weights

    def still_logits(self, features: Tensor) -> Tensor:
        """Each step of a one-handed stream as a picture, whose features are the first of the reader's `both_views`."""
        return self.head(self.layers(features[:, :, 0, : self.layers[0].in_features])).mean(0)

    def forward(self, features: Tensor) -> Tensor:
        """Of stills, or of streams, which have an axis for time."""
        return super().forward(features) if features.dim() == 2 else self.reader(features)


_TRAINING = STILL_TRAINING | {"gradient_clip": 1.0}
register_preset(Spelling, "spelling", "Ours for any alphabet: pictures, and spelling at any speed", **_TRAINING)
# One frame of a stroke looks like another letter, so it is seldom shown as a still.
_ASL = {"asl": True, "decoder": {"strokes": True}, "label_weights": dict.fromkeys(STROKES, 0.05)}
_ASL |= {"streams": 4320, "stills": DEFAULT_DATASET}
register_preset(Spelling, "asl-letters", "spelling, with ASL's J, Z and fluent forms", **_TRAINING | _ASL)
_TUNING = {"init": "asl-letters", "epochs": 8, "streams": 600, "learning_rate": 1.5e-3}
register_preset(Spelling, "asl-spelling", "asl-letters, tuned on real spelled phrases", **_TRAINING | _ASL | _TUNING)
