"""Held handshapes to letters. Everything is in seconds and hand sizes, so the frame rate does not matter."""

import math
from dataclasses import replace

import numpy as np

from handspan.labels import is_word
from handspan.landmarks import Points
from handspan.landmarks.activity import hand_size, hands_by_prominence
from handspan.landmarks.skeleton import MIDDLE_KNUCKLE, PALM, WRIST
from handspan.networks.tasks import LetterDecoding
from handspan.recognition.classifier import Classifier
from handspan.recognition.hand_selection import signing_hand
from handspan.recognition.results import Guess, Segment, Status, best_five


class LetterDecoder:
    ends_at_cuts = False

    def __init__(self, classifier: Classifier, settings: LetterDecoding) -> None:
        self.segments: list[Segment] = []
        self._classifier, self._settings = classifier, settings
        self._time = self._seen_at = self._absent_at = -math.inf
        self._word_is_open = False
        self._written_height = math.inf
        self._let_go()

    @property
    def is_between_words(self) -> bool:
        return not self._word_is_open

    def feed(self, points: Points, time: float, pixels: np.ndarray | None = None) -> Status:
        elapsed, self._time = time - self._time, time
        candidates = self._classifier.read_hands(points)
        guess, hand = signing_hand(candidates, self._hand) if candidates else (None, None)
        leading = hands_by_prominence(points)[0] if hand is None else hand
        if guess is None or self._is_lowered(guess, leading):
            if time - self._seen_at > self._settings.lost_seconds:
                self._let_go()
                self._absent_at = time
            self._word_is_open &= time - self._seen_at < self._settings.space_seconds
            return Status(points, "resting", replace(guess, is_known=False)) if guess else Status(points, "no hand")
        is_steady = self._follow(leading, time - self._seen_at)
        self._seen_at = time
        guess = self._smoothed(guess, elapsed)
        if self._held and self._is_still_held(guess, is_steady):
            self.segments[-1] = replace(self.segments[-1], end=time)
        else:
            self._hold(
                guess, elapsed if is_steady and time - self._absent_at > self._settings.arrival_seconds + elapsed else 0
            )
            if self._progress < 1:
                return Status(points, "signing" if guess.is_known else "unknown", guess, self._progress, hand)
            self._write(self._candidate, self._since, guess.probabilities[self._candidate], guess)
        return Status(points, "written", guess, 1, hand)

    def finish(self) -> Guess | None:
        return None  # letters are written as they are held

    def _let_go(self) -> None:
        self._hand: Points | None = None
        self._speed = 0.0
        self._average: Guess | None = None
        self._known = 0.0
        self._held: Guess | None = None  # the shape of the last letter, until it is released
        self._away_since = math.inf
        self._candidate, self._since, self._progress = "", 0.0, 0.0

    def _is_lowered(self, guess: Guess, hand: Points) -> bool:
        hangs = hand[MIDDLE_KNUCKLE, 1] > hand[WRIST, 1]
        has_dropped = hand[WRIST, 1] - self._written_height > self._settings.lowered * hand_size(hand)
        return bool((has_dropped and (hangs or not guess.is_known)) or (hangs and not guess.is_known))

    def _follow(self, hand: Points, elapsed: float) -> bool:
        if self._hand is not None and elapsed > 0:
            moved = np.linalg.norm((hand - self._hand)[PALM, :2].mean(0)) / max(float(hand_size(hand)), 1e-9)
            self._speed += self._weight(elapsed) * (float(moved) / elapsed - self._speed)
        self._hand = hand
        return self._speed < self._settings.fastest_hold

    def _weight(self, elapsed: float) -> float:
        return 1 - math.exp(-elapsed / self._settings.smoothing_seconds)

    def _smoothed(self, guess: Guess, elapsed: float) -> Guess:
        self._raw = guess
        before, weight = (self._average, self._weight(elapsed)) if self._average else (guess, 1)
        chances = {
            label: weight * p + (1 - weight) * before.probabilities.get(label, 0)
            for label, p in guess.probabilities.items()
        }
        self._known += weight * (guess.is_known - self._known)
        self._average = replace(guess, probabilities=chances, is_known=self._known > 0.5)
        return self._average

    def _is_still_held(self, guess: Guess, is_steady: bool) -> bool:
        assert self._held
        written = self.segments[-1].label
        change = guess.distance(self._held)
        if guess.label == written or change < self._settings.another_shape:
            if self._raw.label == written and self._raw.confidence > self._settings.sure_confidence and is_steady:
                self._held = guess  # a held shape drifts
            self._away_since, self._candidate, self._progress = math.inf, "", 0
            return True
        self._away_since = (
            min(self._away_since, self._time) if change > self._settings.released_shape and is_steady else math.inf
        )
        if self._time - self._away_since > self._settings.release_seconds:
            self._held = None
        return False

    def _hold(self, guess: Guess, elapsed: float) -> None:
        label = guess.label if guess.confidence >= self._settings.least_confidence else None
        if label != self._candidate:
            self._candidate, self._since, self._progress = label or "", self._time, 0
        else:
            # A doubtful letter needs longer, and so does one that barely differs from the last.
            pace = min(1, guess.confidence / self._settings.sure_confidence) ** 2 * (0.6 if self._held else 1)
            self._progress += pace * elapsed / self._settings.hold_seconds

    def _write(self, label: str, start: float, confidence: float, guess: Guess) -> None:
        assert self._hand is not None
        # A handshape may be labelled with a whole word, which then stands apart from its neighbours.
        is_apart = not self._word_is_open or is_word(label) or is_word(self.segments[-1].label)
        self.segments.append(Segment(label, start, self._time, confidence, best_five(guess.probabilities), is_apart))
        self._held, self._away_since, self._candidate, self._progress = guess, math.inf, "", 0
        self._word_is_open, self._written_height = True, float(self._hand[WRIST, 1])
