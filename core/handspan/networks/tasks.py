"""What a model is for. Its config holds all of this in full, so changing a default here changes no saved model."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from handspan.datasets import Kind
from handspan.labels import STROKES
from handspan.landmarks import Scope
from handspan.validation import Schema, Share


class Input(Schema):
    points: Scope
    span: Literal["frame", "clip"]
    pixels: bool = False  # crops of the signer, in place of what the family's `prepare` returns

    @property
    def kind(self) -> Kind:
        """Of the datasets that hold such samples."""
        return "still" if self.span == "frame" else "clip"


class Decoding(Schema):
    @property
    def stroke_starts(self) -> dict[str, str]:
        """The letters that it reads as movements, each with the still letter that it begins as."""
        return {}


class LetterDecoding(Decoding):
    """Write a handshape once it has been held. Distances are in hand sizes, or between descriptors for shapes."""

    name: Literal["letters"] = "letters"
    hold_seconds: PositiveFloat = 0.3
    space_seconds: PositiveFloat = 0.8
    smoothing_seconds: PositiveFloat = 0.07
    lost_seconds: float = 0.35  # a shorter loss of the hand is a glitch
    release_seconds: float = 0.09  # and so is another shape for less than this
    arrival_seconds: float = 0.2  # a hand that is only now coming into view is half hidden
    least_confidence: float = 0.4
    sure_confidence: PositiveFloat = 0.75
    fastest_hold: float = 2.0  # a second
    another_shape: float = 0.22  # this far from the last letter, a shape may be another
    released_shape: float = 0.5  # and this far, the last letter has been let go
    lowered: float = 1.2  # below the last letter


class SpellingDecoding(Decoding):
    """Write what a spelling reader sees. Evidence is in seconds, each weighted by its probability."""

    name: Literal["spelling"] = "spelling"
    strokes: bool = False  # the reader has learned ASL's J and Z as movements
    read_seconds: PositiveFloat = 0.1  # how often the networks run
    # Of the network for pictures, in telling still letters apart. Left out, it is set when a run is planned.
    still_weight: Share | None = None
    space_seconds: PositiveFloat = 0.8  # of rest
    release_seconds: PositiveFloat = 0.7  # after this long with no letter, the same one is written again
    blank_weight: PositiveFloat = 0.3  # under 1, a faint letter is sooner written than dropped
    # To be written, a letter must outweigh a cost, in seconds times log odds: about 4 for each second that it is plain.
    letter_cost: PositiveFloat = 0.08
    flicker_cost: float = 0.3  # more, if nothing shows that the hand changed from the letter before
    least_change: float = 0.4
    tempo_cost: float = 1.4  # and more for each second by which the letters around it outlast `long_hold`
    long_hold: float = 0.6
    least_letter: float = 0.04  # of evidence, to end a rest
    least_stroke: float = 0.05
    # The evidence needed for a double letter grows with its hold, since a hand that waits is likely to fidget.
    least_repeat: float = 0.07
    repeat_share: float = 0.05
    stroke_lead_in: float = 0.6  # a stroke's first shape is always part of it, if held for less than this
    taught_seconds: float = 0.2  # a taught sign must be held this long

    @property
    def stroke_starts(self) -> dict[str, str]:
        return STROKES if self.strokes else {}


class WordDecoding(Decoding):
    """Write a sign once the hands drop or keep still. If they move again before it has closed, read it again."""

    name: Literal["words"] = "words"
    down_seconds: float = 0.15
    still_seconds: float = 0.15
    closed_down_seconds: float = 0.35
    closed_still_seconds: float = 0.6
    shortest_seconds: float = 0.25
    longest_seconds: float = 8.0
    one_sign_seconds: float = 3.0  # a shot this short with raised hands is one sign, even if they barely move
    lowering_seconds: float = 1.0
    lost_seconds: float = 0.5


class Declining(Schema):
    """A sign is declined if its out-of-distribution (OOD) score passes a threshold, which training measures."""

    # The distance from the nearest prototype of its class, or the disagreement within an ensemble.
    ood_score: Literal["distance", "disagreement"] = "distance"
    descriptors: Literal["embedding", "geometry"] = "embedding"
    prototypes_per_sign: PositiveInt = 2
    # The threshold is this quantile of strangers' correctly read signs times the margin, or the least distance.
    quantile: Share = 0.8
    margin: PositiveFloat = 1 / 0.72
    least_distance: PositiveFloat = 0.95
    even_chance: PositiveFloat = 0.72  # at this share of the threshold, a sign is as likely unknown as read correctly
    steepness: PositiveFloat = 3.2
    non_sign_threshold: float = 0.8  # for the network's own "none of these", if it has one
    temperature: PositiveFloat = 1.0  # of the probabilities, unless a validation part measures a better one
    # With a vocabulary, the model's other signs are examples of "none of these".
    outside_odds: PositiveFloat = 2.0  # against a sign being in it, before it is seen
    least_inside: Share = 0.2  # a sign is declined if it is less likely than this to be in it


class FewShotMatching(Schema):
    """For taught signs. These are distances between descriptors."""

    threshold: PositiveFloat = 1.1  # how far a sign may be from its examples
    temperature: PositiveFloat = 0.04  # how much nearer one sign must be than another to be e times as likely
    too_close: float = 0.7
    handicap: float = 1.1  # prototypes are averages, and so lie nearer to everything than single examples do
    doubt_handicap: float = 0.0  # and the model's own guess counts as this much further if it has no confidence
    shrinkage: PositiveFloat = 0.4


class Task(Schema):
    input: Input
    objective: str = "classification"  # its targets, loss and metrics: see training/objectives
    decoder: Annotated[LetterDecoding | SpellingDecoding | WordDecoding, Field(discriminator="name")]
    declining: Declining = Declining()
    few_shot: FewShotMatching = FewShotMatching()


STILL_SIGNS = Task(input=Input(points="hands", span="frame"), decoder=LetterDecoding())
MOVING_SIGNS = Task(input=Input(points="body", span="clip"), decoder=WordDecoding())
# For families that describe a hand by its geometry. Made-up hands only resemble real ones, so "none" needs no majority.
HANDSHAPES = Task(
    input=STILL_SIGNS.input,
    decoder=LetterDecoding(),
    declining=Declining(
        descriptors="geometry",
        prototypes_per_sign=10,
        quantile=0.995,
        margin=1,
        least_distance=1.1,
        steepness=6,
        non_sign_threshold=0.45,
    ),
    few_shot=FewShotMatching(threshold=0.68, temperature=0.05, too_close=0.42),
)
