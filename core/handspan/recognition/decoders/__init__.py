"""Decoders turn a stream of frames into letters or words. A model's task names its own, with its thresholds."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from handspan.landmarks import Points
from handspan.recognition.classifier import Classifier
from handspan.recognition.decoders.letters import LetterDecoder
from handspan.recognition.decoders.spelling import SpellingDecoder
from handspan.recognition.decoders.words import WordDecoder
from handspan.recognition.results import Guess, Segment, Status


class Decoder(Protocol):
    segments: list[Segment]
    ends_at_cuts: bool  # in an edited video, one sign may follow another with no rest at all

    @property
    def is_between_words(self) -> bool: ...

    def feed(self, points: Points, time: float, pixels: np.ndarray | None = None) -> Status: ...

    def finish(self) -> Guess | None:
        """End a shot, at a cut or at the end. Returns its last guess, if that says more than the segments do."""


DECODERS: dict[str, Callable[[Classifier, Any], Decoder]] = {
    "letters": LetterDecoder,
    "spelling": SpellingDecoder,
    "words": WordDecoder,
}
