import copy
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from handspan.datasets.examples import Example
from handspan.devices import choose_device, exclusive
from handspan.errors import HandspanError
from handspan.labels import identity
from handspan.landmarks import (
    DEFAULT_TRACKER,
    TRACKERS,
    Landmarks,
    Points,
    Problem,
    Tracker,
    checked_tracker,
    from_mediapipe,
    open_tracker,
)
from handspan.media import IncompleteVideo, is_picture, read_picture, read_video
from handspan.models.catalog import DEFAULT_MODEL, find_model, taught_examples
from handspan.models.model import Model
from handspan.networks.tasks import Task
from handspan.recognition.classifier import Classifier
from handspan.recognition.hand_selection import signing_hand
from handspan.recognition.results import Reading, Segment
from handspan.recognition.stream import Stream
from handspan.recognition.suggestions import WordList
from handspan.vocabulary import Vocabulary, read_vocabulary

Source = str | Path | np.ndarray


class Recognizer:
    """Reads signs with one model: a bundled name, a run, a folder or a Hub id. Threads may share it."""

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        device: str = "auto",
        tracker: str | None = None,
        vocabulary: Vocabulary | None = None,
    ) -> None:
        self.folder = find_model(model)
        loaded = Model.load(self.folder)
        # A landmark network answers sooner on the CPU than a GPU can be asked.
        if device != "auto" or loaded.config.task.input.pixels:
            with exclusive(chosen := choose_device(device)):
                loaded.network.to(chosen)
        own = [name for name in loaded.config.trackers if name in TRACKERS]
        self.tracker = checked_tracker(tracker or (own[0] if len(own) == 1 else DEFAULT_TRACKER))
        self.classifier = Classifier(loaded, taught_examples(self.folder))
        self.vocabulary: list[str] | None = None
        self._limit(vocabulary)

    @property
    def labels(self) -> list[str]:
        return self.classifier.labels

    @property
    def task(self) -> Task:
        return self.classifier.model.config.task

    def recognize(self, source: Source, on_frame: Callable[[float], None] = lambda time: None) -> Reading:
        """A picture or video file, or an RGB array. `on_frame` hears how far into a video it is, and may raise."""
        if not isinstance(source, np.ndarray) and not is_picture(Path(source)):
            return self._read_video(Path(source), on_frame)
        points, problem = self._find(source)
        return self._read_still(points).with_problem(problem)

    def _read_video(self, file: Path, on_frame: Callable[[float], None]) -> Reading:
        remarks = []
        with self.stream() as stream:
            try:
                for time, pixels in read_video(file):
                    on_frame(time)
                    stream.feed(pixels, time)
            except IncompleteVideo as incomplete:
                remarks.append(str(incomplete))
            reading = stream.finish()
        if reading.duration == 0 and self.task.input.span != "clip":  # one frame is a picture
            reading = replace(self.recognize(pixels), duration=0.0, points=None)
        return replace(reading, remarks=[*remarks, *reading.remarks])

    def recognize_landmarks(self, result: Any, *, aspect: float, mirrored: bool = False) -> Reading:
        """What MediaPipe returned for a picture, whose width divided by its height is `aspect`."""
        if self.task.input.span == "clip":
            raise HandspanError("This model reads moving signs, so it needs a series of frames, not a picture.")
        return self._read_still(self.classifier.usable_points(from_mediapipe(result, aspect, mirrored, "body")))

    def _read_still(self, points: Points) -> Reading:
        if not (candidates := self.classifier.read_hands(points)):
            return Reading(points=points)
        guess, _ = signing_hand(candidates)
        return Reading(guess.label or "", guess.label, guess.confidence, guess.top, points=points)

    def stream(self) -> Stream:
        return Stream(self.classifier, self._open_tracker(), self.vocabulary)

    def suggest(self, word: str | Sequence[Segment], count: int = 3) -> list[str]:
        """Likely words for one that was spelled, from the vocabulary or else common English. It changes no text."""
        return [] if self.task.input.span == "clip" else WordList.of(self.vocabulary).suggest(word, count)

    def teach(self, label: str, sources: Iterable[Source | Landmarks]) -> str | None:
        """Recognise `label` from now on, by a few pictures or clips. Returns a sign that it is too close to, if any."""
        signs = [source if isinstance(source, Landmarks) else self._landmarks(source) for source in sources]
        if not signs:
            raise HandspanError("Teaching a sign needs at least one example; three to five work best.")
        self.classifier.teach(Example(label, sign) for sign in signs)
        return self.classifier.lookalike(label, signs)

    def embed(self, source: Source | Landmarks) -> np.ndarray:
        """One sign's features, as a vector that lies close to those of like signs, known to the model or not."""
        if self.task.input.pixels:
            raise HandspanError("This model reads pixels; choose a landmark model, such as asl-dictionary, to embed.")
        landmarks = source if isinstance(source, Landmarks) else self._landmarks(source)
        self.classifier.check_readable(landmarks)
        return self.classifier.read(landmarks).descriptor[0].copy()

    def fork(self, vocabulary: Vocabulary | None = None) -> "Recognizer":
        """A recogniser with the same weights, which can be taught or limited without changing this one."""
        twin = copy.copy(self)
        twin.classifier = Classifier(self.classifier.model, self.classifier.examples)
        twin._limit(vocabulary)
        return twin

    def _limit(self, vocabulary: Vocabulary | None) -> None:
        if vocabulary is None:
            return
        self.vocabulary = words = read_vocabulary(vocabulary)
        has_letters = self.task.input.span != "clip" and statistics.median(map(len, self.labels)) == 1
        # For an alphabet, a list of words is what may be spelled, and takes no letter away.
        if not has_letters or set(map(identity, words)) <= set(map(identity, self.labels)):
            self.classifier = self.classifier.limited_to(words)

    def _open_tracker(self) -> Tracker:
        return open_tracker(self.task.input.points, self.tracker)

    def _landmarks(self, source: Source) -> Landmarks:
        if self.task.input.span != "clip" or isinstance(source, np.ndarray):
            return Landmarks.from_still(self._find(source)[0])
        with self._open_tracker() as tracker:
            return tracker.track_clip(read_video(Path(source)))

    def _find(self, source: Source) -> tuple[Points, Problem | None]:
        if self.task.input.span == "clip":
            raise HandspanError("This model reads moving signs, so it needs a video, not a picture.")
        pixels = source if isinstance(source, np.ndarray) else read_picture(Path(source))
        if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
            raise HandspanError("A picture must be a uint8 array of (height, width, 3), in RGB order.")
        with self._open_tracker() as tracker:
            return tracker.find(np.ascontiguousarray(pixels)), tracker.problem
