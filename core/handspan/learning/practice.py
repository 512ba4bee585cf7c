"""Asking for a word's signs one at a time, confirming them, and saying what is off."""

import math
from collections.abc import Sequence

from handspan.datasets.references import Reference
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import hands_by_prominence, raised_hands
from handspan.landmarks.skeleton import FINGERS
from handspan.learning.advice import Verdict, finger_errors, judged
from handspan.learning.signs import Signs
from handspan.recognition.results import Guess, Status
from handspan.recognition.stream import Stream

_NOTICEABLY_OFF = 0.25
_UNEXPLAINED = "Not quite. Look at your try, and make it again."
# Whatever begins this soon after a sign is asked for was already under way, and is no mistake.
_READY_SECONDS = 0.5
# On the way to a letter the hand passes through others, so only one that is held for this long was meant.
_MEANT_SECONDS = 0.6
_SAME_START_SECONDS = 0.08  # revising a word may move the start of a letter by this much


class Practice:
    """One for a whole lesson, so that a letter held from one word into the next is not counted twice."""

    _asked_at: float

    def __init__(self, stream: Stream, signs: Signs) -> None:
        self.is_left_handed = False
        self._stream, self._signs = stream, signs
        self._used_until = -math.inf  # segments that start before this have been counted
        self._matched: str | None = None  # the last letter that was right
        self._shown: str | None = None
        self._shown_since = math.inf
        self.ask([])

    def ask(self, labels: Sequence[str]) -> None:
        self.labels = list(labels)
        self.missed: set[int] = set()
        self._move_to(0)

    @property
    def target(self) -> str | None:
        """None when the word is done."""
        return self.labels[self.position] if self.position < len(self.labels) else None

    def feed(self, status: Status, time: float) -> None:
        """Call after each frame of the stream."""
        self._asked_at = min(self._asked_at, time)
        if self.target is None:
            return
        if not self._signs.are_moving:
            self._advise_on_hand(status)
            self._judge_letters(status, time)
        elif status.sign and status.guess:
            self._judge_word(status.sign, status.guess, time)

    def _move_to(self, position: int) -> None:
        self.position = position
        self.references: list[Reference] = self._signs.variants(self.target) if self.target else []
        self.advice, self._mistaken_for = "", ""
        self.finger: int | None = None  # the one that is furthest off, from the thumb
        self.attempt: Landmarks | None = None  # the last moving sign that was wrong
        self._asked_at = math.inf

    def _judge_letters(self, status: Status, time: float) -> None:
        shown = status.guess.label if status.guess else None
        if shown != self._shown:
            self._shown, self._shown_since = shown, time
        recent = self._stream.segments[-len(self.labels) - 1 :]
        for segment in recent:
            is_held = segment is recent[-1] and segment.label == shown
            is_current = is_held or segment.end > self._asked_at - _READY_SECONDS
            if segment.start > self._used_until and is_current and segment.label == self.target:
                self._match(segment.start + _SAME_START_SECONDS, time)
        if not (self.target and shown and time - self._shown_since >= _MEANT_SECONDS):
            return
        strokes = self._signs.recognizer.task.decoder.stroke_starts
        if shown == self.target:
            # A hand that is slowly mended into the right shape may never be written as a letter of its own.
            if shown not in strokes and shown != self._matched:
                self._match(time, time)
            return
        is_written = bool(recent) and recent[-1].label == shown
        is_new = is_written and self._shown_since > self._asked_at + _READY_SECONDS
        if is_new and shown not in (self._matched, strokes.get(self.target)):
            self.missed.add(self.position)
            self._mistaken_for = f"That was “{shown}”. "

    def _match(self, used_until: float, time: float) -> None:
        self._used_until, self._matched = used_until, self.target
        self._move_to(self.position + 1)
        self._asked_at = time - _READY_SECONDS  # within a word, the next letter follows at once

    def _advise_on_hand(self, status: Status) -> None:
        self.finger = None
        if status.guess and self.references:
            hand = hands_by_prominence(status.points)[0] if status.hand is None else status.hand
            errors = finger_errors(hand, self.references[0].hands[0, 1])
            totals = errors.sum(1)
            # Only a clear difference turns the target, or it would flicker.
            if totals[int(not self.is_left_handed)] < 0.8 * totals[int(self.is_left_handed)]:
                self.is_left_handed = not self.is_left_handed
            own = errors[int(self.is_left_handed)]
            if status.guess.label != self.target and own.max() > _NOTICEABLY_OFF:
                self.finger = int(own.argmax())
        check = "" if self.finger is None else f"Check your {list(FINGERS)[self.finger]}."
        self.advice = f"{self._mistaken_for}{check}".strip()

    def _judge_word(self, sign: Landmarks, guess: Guess, time: float) -> None:
        assert self.target
        left, right = raised_hands(sign.points).sum(0)
        if min(left, right) < max(left, right) / 3:
            self.is_left_handed = bool(left > right)
        is_named = guess.label in (self.target, *self._signs.same_sign(self.target))
        is_far_off, fault = judged(sign, self.references) if self.references else Verdict(False, None)
        if is_named and not is_far_off:
            self._move_to(self.position + 1)
        elif time - sign.times[-1] > self._asked_at + _READY_SECONDS:
            self.missed.add(self.position)
            self.attempt = sign
            mistaken = f"That looked like “{guess.label}”. " if guess.label and not is_named else ""
            self.advice = mistaken + (fault.advice if fault else _UNEXPLAINED)
            self.finger = fault.finger if fault else None
