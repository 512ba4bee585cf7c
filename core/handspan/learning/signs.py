"""A recogniser's signs as a learner meets them: found by name, and shown."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handspan.datasets.alignment import between
from handspan.datasets.averaging import example_references
from handspan.datasets.references import STANDARD_PALM, Reference, References
from handspan.labels import identity, natural_order
from handspan.landmarks import Points
from handspan.landmarks.points import is_present
from handspan.models.references import stored_references
from handspan.recognition.recognizer import Recognizer
from handspan.synthesis import spell

_MOST_GUESSES = 6
_FRAMES_A_SECOND = 20
_BETWEEN_SIGNS_SECONDS = 0.4
_HELD_SHARE = 0.65


class Found(NamedTuple):
    labels: list[str]
    is_guess: bool = False  # nothing has the name, and these are spelled much like it


class Signs:
    def __init__(self, recognizer: Recognizer, load: Callable[[Path], References] = stored_references) -> None:
        self.recognizer, self._load = recognizer, load
        self.are_moving = recognizer.task.input.span == "clip"

    @cached_property
    def references(self) -> References:
        """Only when they are wanted: a run's must first be averaged from its dataset."""
        return self._load(self.recognizer.folder)

    def same_sign(self, label: str) -> list[str]:
        return self.recognizer.classifier.same_sign(label)

    def has_reference(self, label: str) -> bool:
        return any(name in self.references for name in (label, *self.same_sign(label)))

    def variants(self, label: str) -> list[Reference]:
        """Its own references, or else those of a word with the same sign, or else what has been taught."""
        for name in (label, *self.same_sign(label)):
            if name in self.references:
                return self.references[name]
        taught = (example for example in self.recognizer.classifier.examples if example.label == label)
        return example_references(taught).get(label, [])

    def search(self, query: str) -> Found:
        """The word itself, then those that begin with it, then those that hold it."""
        wanted = identity(query)
        names = {label: identity(label) for label in self.recognizer.labels}
        found = sorted(
            (label for label, name in names.items() if wanted in name),
            key=lambda label: (
                names[label] != wanted,
                not names[label].startswith(wanted),
                natural_order(names[label]),
            ),
        )
        if found:
            return Found(found)
        guesses = get_close_matches(wanted, set(names.values()), _MOST_GUESSES, 0.7)
        return Found([label for guess in guesses for label, name in names.items() if name == guess], is_guess=True)

    def spelled(self, labels: list[str], letters_per_second: float) -> tuple[Points, float]:
        """These handshapes in turn, as (frames, left and right, 21, xyz), and how long it takes."""
        starts = self.recognizer.task.decoder.stroke_starts
        needed = {*labels, *(start for label in labels if (start := starts.get(label)))}
        pairs = {label: variants[0].hands[0] for label in needed if (variants := self.variants(label))}
        if any(is_present(pair[0]) for pair in pairs.values()):
            # The synthesiser has one hand, so a two-handed alphabet is held and blended.
            ticks = np.arange(0, len(labels), letters_per_second / _FRAMES_A_SECOND)
            positions = np.floor(ticks) + np.interp(ticks % 1, (_HELD_SHARE, 1), (0, 1))
            held = np.stack([pairs[label] for label in labels])
            return between(held, positions.clip(max=len(labels) - 1)), len(labels) / letters_per_second
        shapes = {label: pair[1] for label, pair in pairs.items()}
        spelling = spell(labels, shapes, letters_per_second, _FRAMES_A_SECOND, strokes=bool(starts))
        first, *_, last = np.flatnonzero(spelling.letters >= 0)
        right = spelling.hands[first : last + 1] * STANDARD_PALM
        return np.stack([np.full_like(right, np.nan), right], 1), (last - first) / _FRAMES_A_SECOND

    def phrase(self, labels: list[str]) -> Reference:
        """Moving signs, one after another."""
        parts = [self.variants(label)[0] for label in labels]
        starts = np.cumsum([0, *(part.seconds + _BETWEEN_SIGNS_SECONDS for part in parts)])
        times = np.concatenate([start + part.landmarks.times for start, part in zip(starts, parts, strict=False)])
        positions = np.interp(np.arange(0, times[-1], 1 / _FRAMES_A_SECOND), times, np.arange(len(times)))
        hands = between(np.concatenate([part.hands for part in parts]), positions)
        return Reference(hands, float(times[-1]), min(part.recordings for part in parts))
