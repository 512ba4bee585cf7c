from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np

from handspan.landmarks import Points, Problem, Tracker, from_mediapipe
from handspan.media.cuts import CutFinder
from handspan.recognition.classifier import Classifier
from handspan.recognition.decoders import DECODERS
from handspan.recognition.results import Reading, Segment, Status, best_five, text_of
from handspan.recognition.suggestions import WordList

# Seen in fewer frames than this, a hand was probably a tracker's slip.
_FEWEST_SIGHTINGS = 7


class Stream:
    """One camera or video. Feed it frames in order, from one thread at a time."""

    def __init__(self, classifier: Classifier, tracker: Tracker, vocabulary: list[str] | None = None) -> None:
        self.classifier, self._tracker = classifier, tracker
        self._vocabulary = vocabulary
        settings = classifier.model.config.task.decoder
        self.decoder = DECODERS[settings.name](classifier, settings)
        self._cuts = CutFinder() if self.decoder.ends_at_cuts else None
        self._time, self._frames, self._sightings = 0.0, 0, 0
        self._status: Status | None = None
        self._votes: Counter[str] = Counter()
        self._problems: Counter[Problem] = Counter()

    @property
    def segments(self) -> list[Segment]:
        """The letters of the word being spelled may still change, and so may a sign whose movement goes on."""
        return self.decoder.segments

    @property
    def text(self) -> str:
        return text_of(self.segments)

    def feed(self, pixels: np.ndarray, time: float) -> Status:
        """`pixels` is (height, width, 3) RGB, and `time` is in seconds."""
        change = self._cuts.see(pixels, time) if self._cuts else "same shot"
        if change == "jump" and self._status:  # it may belong to either shot
            return self._status._replace(sign=None, problem=self._tracker.problem)
        if change == "new shot":
            self.decoder.finish()
            self._tracker.reset()
        status = self.feed_points(self._tracker.track(pixels, time), time, pixels)
        if problem := self._tracker.problem:
            self._problems[problem] += 1
        return status._replace(problem=problem)

    def feed_landmarks(self, result: Any, time: float, *, aspect: float, mirrored: bool = False) -> Status:
        """What MediaPipe returned for a frame, whose width divided by its height is `aspect`."""
        return self.feed_points(self.classifier.usable_points(from_mediapipe(result, aspect, mirrored, "body")), time)

    def feed_points(self, points: Points, time: float, pixels: np.ndarray | None = None) -> Status:
        self._time, self._frames = time, self._frames + 1
        self._status = status = self.decoder.feed(points, time, pixels)
        if status.guess and not self.segments:
            self._votes.update(status.guess.probabilities)
            self._sightings += 1
        return status

    def finish(self) -> Reading:
        reading = self._reading()
        problem, frames = next(iter(self._problems.most_common(1)), (None, 0))
        # Someone may well walk into view, sign, and leave.
        is_explained = problem == "nobody in view" and reading.top
        return reading.with_problem(problem if frames > self._frames / 2 and not is_explained else None)

    def _reading(self) -> Reading:
        last = self.decoder.finish()
        reading = Reading(self.text, segments=list(self.segments), duration=self._time)
        if not all(segment.starts_word for segment in self.segments):
            reading = replace(reading, suggestions=WordList.of(self._vocabulary).for_unlisted(self.segments))
        if best := max(self.segments, key=lambda segment: segment.confidence, default=None):
            same_sign = self.classifier.same_sign(best.label)
            return replace(reading, label=best.label, confidence=best.confidence, top=best.top, same_sign=same_sign)
        if last:
            return replace(reading, top=last.top)
        if self._sightings < min(_FEWEST_SIGHTINGS, self._frames / 2):
            return reading
        return replace(reading, top=best_five({label: sum_ / self._sightings for label, sum_ in self._votes.items()}))

    def close(self) -> None:
        self._tracker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
