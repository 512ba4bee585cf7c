"""Asking for signs one at a time, confirming them, and asking again for those that were missed."""

import random
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from handspan.datasets.examples import Example
from handspan.errors import HandspanError
from handspan.labels import identity, tidy
from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import hands_by_prominence, raised_hands
from handspan.landmarks.skeleton import FINGERS
from handspan.networks.geometry import flip_x
from handspan.networks.hand_geometry import finger_shapes
from handspan.recognition.results import Segment, Status
from handspan.recognition.stream import Stream

ROUND_SIGNS = 10
MAX_WORD_SIGNS = 40
_NOTICEABLY_OFF = 0.25


class Advice(NamedTuple):
    is_mirrored: bool  # the target must be flipped to be on the learner's side
    finger: str | None = None  # the one that is furthest off


class Practice:
    def __init__(self, stream: Stream, examples: Sequence[Example], word: str = "") -> None:
        """Spell `word`, or, without one, go through a random round of the model's signs."""
        labels = stream.classifier.labels
        self._stream, self._stroke_starts = stream, stream.classifier.model.config.task.decoder.stroke_starts
        self._examples = dict([*examples, *stream.classifier.examples])
        self.signs = _spelled(word, labels) if word.strip() else random.sample(labels, min(ROUND_SIGNS, len(labels)))
        self.first_time: list[bool] = []  # for each sign so far, whether it was right at the first try
        self.mistaken_for: str | None = None
        self.matches = 0
        self._again: deque[str] = deque()
        self._judged = self._last_segment()
        self._is_mirrored = False

    @property
    def target(self) -> str | None:
        """None when all is done."""
        if len(self.first_time) < len(self.signs):
            return self.signs[len(self.first_time)]
        return self._again[0] if self._again else None

    @property
    def example(self) -> Landmarks | None:
        return self._examples.get(self.target or "")

    @property
    def to_repeat(self) -> list[str]:
        return list(self._again)

    def feed(self, status: Status) -> Advice:
        """Call after each frame of the stream."""
        written = self._last_segment()
        if self.target and written and written != self._judged:
            self._judged, label = written, written[1]
            if label == self.target:
                self.matches += 1
                self._advance(is_right=self.mistaken_for is None)
            elif label.upper() != self._stroke_starts.get(self.target.upper()):  # a J begins as an I
                self.mistaken_for = label
        return self._advise(status)

    def skip(self) -> None:
        if self.target:
            self._advance(is_right=False)

    def _last_segment(self) -> tuple[int, str] | None:
        segments: list[Segment] = self._stream.segments
        return (len(segments), segments[-1].label) if segments else None

    def _advance(self, is_right: bool) -> None:
        assert self.target
        if len(self.first_time) == len(self.signs):
            self._again.popleft()
        else:
            if not is_right and self.target not in self._again:
                self._again.append(self.target)
            self.first_time.append(is_right)
        self.mistaken_for = None

    def _advise(self, status: Status) -> Advice:
        example = self.example
        if example is None:
            return Advice(False)
        if example.scope == "body":
            theirs, shown = raised_hands(status.points), raised_hands(example.points).sum(0)
            if theirs.sum() == 1:
                self._is_mirrored = bool(theirs.argmax() != shown.argmax())
            return Advice(self._is_mirrored)
        if status.guess is None:
            return Advice(self._is_mirrored)
        hand = hands_by_prominence(status.points)[0] if status.hand is None else status.hand
        errors = finger_errors(hand, hands_by_prominence(example.points[0])[0])
        totals = errors.sum(1)
        # Only a clear difference turns the target, or it would flicker.
        if totals[int(not self._is_mirrored)] < 0.8 * totals[int(self._is_mirrored)]:
            self._is_mirrored = not self._is_mirrored
        own = errors[int(self._is_mirrored)]
        is_off = status.guess.label != self.target and own.max() > _NOTICEABLY_OFF
        return Advice(self._is_mirrored, list(FINGERS)[int(own.argmax())] if is_off else None)


def finger_errors(hand: Points, target: Points) -> np.ndarray:
    """(2, 5): how far each finger is from the target's, as it is and mirrored."""
    theirs, wanted = (torch.from_numpy(np.ascontiguousarray(points[:, :2])) for points in (hand, target))
    shapes = finger_shapes(torch.stack([theirs, wanted, flip_x(wanted)]))
    return (shapes[1:] - shapes[0]).norm(dim=-1).numpy()


def _spelled(word: str, labels: Sequence[str]) -> list[str]:
    """The signs in `word`, taking the longest label that fits at each place."""
    known = {identity(label): label for label in labels}
    rest, signs = identity(word[:1000]), []
    while rest := rest.lstrip():
        match = max((label for label in known if rest.startswith(label)), key=len, default=None)
        if match is None:
            unknown = rest.split()[0] if max(map(len, known)) > 3 else rest[0]
            raise HandspanError(f"This model has no sign for “{tidy(unknown)}”.")
        signs.append(known[match])
        rest = rest.removeprefix(match)
    if len(signs) > MAX_WORD_SIGNS:
        raise HandspanError(f"That is more than {MAX_WORD_SIGNS} signs; try something shorter.")
    return signs
