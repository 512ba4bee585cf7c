"""A stream to letters, at any speed, by a spelling reader. The word that is being spelled may still change."""

import math
from dataclasses import replace

import numpy as np

from handspan.labels import is_word
from handspan.landmarks import Points
from handspan.landmarks.activity import hands_by_prominence
from handspan.landmarks.points import both_hands, is_present
from handspan.models.transcription import Letter, StepReader, Transcript
from handspan.networks.spelling import Spelling
from handspan.networks.tasks import SpellingDecoding
from handspan.recognition.classifier import Classifier
from handspan.recognition.hand_selection import signing_hand
from handspan.recognition.hand_tracks import Track, add_to_nearest, apart, is_the_other
from handspan.recognition.results import Guess, Segment, Status, best_five
from handspan.spelling_symbols import BLANK, MARKS, REST

_EMPTY_LEAD_SECONDS = 0.4  # the reader is shown this much of the empty view that a hand came into
_TAUGHT_MARGIN_SECONDS = 0.1  # as a taught sign forms and dissolves, the reader takes it for a letter that it knows


class SpellingDecoder:
    ends_at_cuts = False

    def __init__(self, classifier: Classifier, rules: SpellingDecoding) -> None:
        network = classifier.model.network
        assert isinstance(network, Spelling)
        self.segments: list[Segment] = []
        self._classifier, self._rules = classifier, rules
        self._reader, self._rate = network.reader, network.settings.rate
        # The letters that a vocabulary leaves out.
        self._left_out = [i for i, x in enumerate(classifier.model.config.labels) if x not in classifier.model.labels]
        self._time = -math.inf
        self._reading: _Reading | None = None
        self._settled = 0  # of the segments

    @property
    def is_between_words(self) -> bool:
        return len(self.segments) == self._settled

    @property
    def _read_seconds(self) -> float:
        # A taught sign is seen only at a read, and so cannot wait.
        return self._rules.read_seconds * (1 if self._classifier.examples else self._classifier.thrift)

    def feed(self, points: Points, time: float, pixels: np.ndarray | None = None) -> Status:
        before, self._time = self._time, max(time, self._time)
        hands = both_hands(points)
        hands = hands[is_present(hands)]
        if self._reading and time - self._reading.seen_at > self._rules.space_seconds:
            self._end(self._reading.seen_at + self._rules.space_seconds)
        if self._reading is None:
            if not len(hands):
                return Status(points, "no hand")
            start = time - _EMPTY_LEAD_SECONDS if math.isfinite(before) else time
            transcript = Transcript(self._classifier.model.config.labels, self._rate, self._rules)
            self._reading = _Reading(start, time, StepReader(self._classifier.model), transcript, self._reader.hands)
        reading = self._reading
        is_due = time - reading.read_at > self._read_seconds - 0.25 / self._rate
        if self._reader.hands == 2:
            hand, is_seen = None, bool(len(hands))
            add_to_nearest(reading.tracks, hands, time)
            if is_seen and is_due:
                self._look(reading, points, None)
        else:
            hand = self._signing_hand(reading, points, hands, is_due)
            is_seen = hand is not None
            if hand is not None:
                reading.tracks[0].add(time, hand)
        if is_due:
            reading.read_at = time
            # A hand that has only just been lost is waited for, so that the gap can be bridged.
            recent = [track.seen_at for track in reading.tracks if track.latest(time) is not None]
            self._read(reading, min(recent, default=time))
        return self._status(reading, points, hand) if is_seen else Status(points, "no hand")

    def finish(self) -> Guess | None:
        self._end(self._time)
        return None

    def _end(self, time: float) -> None:
        if self._reading:
            self._read(self._reading, time, is_last=True)
        self._reading = None

    def _signing_hand(self, reading: "_Reading", points: Points, hands: Points, is_due: bool) -> Points | None:
        """Between looks at the handshapes, it is whichever hand is nearest to the last."""
        if not len(hands):
            return None
        last = reading.tracks[0].latest(self._time)
        nearest = hands[0]
        if len(hands) == 1 and not self._classifier.examples:
            # The look is then only for show, and costs as much as the reading, so every other one is left out.
            is_due &= self._time - reading.looked_at > 1.5 * self._read_seconds
        if last is not None and len(hands) == 2:
            is_due |= reading.other is None  # the one that has just come may be the signing one
            nearest, reading.other = hands[np.argsort(apart(hands, last))]
        elif last is None:
            reading.other = None
        elif reading.other is not None and is_the_other(nearest, reading.other, last):
            return None  # it is lost for a moment, and this is the other
        if not is_due and last is not None:
            return nearest
        hand = self._look(reading, points, last)
        hand = hands_by_prominence(points)[0] if hand is None else hand
        reading.other = hands[apart(hands, hand).argmax()] if len(hands) == 2 else None
        return hand

    def _look(self, reading: "_Reading", points: Points, followed: Points | None) -> Points | None:
        """Reads the frame as a still, and returns the hand that makes its sign, unless both do."""
        reading.guess, hand = signing_hand(self._classifier.read_hands(points), followed)
        reading.looked_at = self._time
        reading.track_taught(self._time)
        return hand

    def _read(self, reading: "_Reading", until: float, is_last: bool = False) -> None:
        known, first = reading.steps, reading.settled
        reading.steps = max(known, math.floor((until - reading.start) * self._rate + 1e-3) + 1)
        if reading.steps > known:
            # One step more, from which the first one's movement is measured.
            moments = reading.start + np.arange(max(0, known - 1), reading.steps) / self._rate
            reading.latest = reading.reader.read(np.stack([track.read(moments) for track in reading.tracks], 1))
        elif not is_last:
            return
        probabilities, settled = reading.latest[first - reading.steps :], max(0, reading.steps - self._reader.context)
        # No letter is made before the hand is there, whatever the reader makes of its arrival.
        unseen = probabilities[: max(0, round((reading.arrived_at - reading.start) * self._rate) - first)]
        unseen[:], unseen[:, REST] = 0, 1
        if self._left_out:
            probabilities[:, BLANK] += probabilities[:, self._left_out].sum(1)
            probabilities[:, self._left_out] = 0
        reading.is_resting = probabilities[-1, REST] > 0.5
        start, reading.settled = reading.start + first / self._rate, settled
        probabilities = self._with_taught(reading, probabilities, start)
        reading.transcript.read(probabilities, start, settled - first, is_last)
        self._write(reading.transcript)

    def _with_taught(self, reading: "_Reading", probabilities: np.ndarray, start: float) -> np.ndarray:
        """The reader knows nothing of taught signs. Where one was held, it takes the reader's place."""
        if not self._classifier.examples:
            return probabilities
        known = probabilities.shape[1] - MARKS
        labels = list(dict.fromkeys([*reading.transcript.labels, *self._classifier.labels]))
        reading.transcript.relabel(labels)
        probabilities = np.insert(probabilities, [known] * (len(labels) - known), 0, axis=1)
        times = start + np.arange(len(probabilities)) / self._rate
        reading.taught = [span for span in reading.taught if span[2] > start - 1]
        for label, began, ended, confidence in reading.taught:
            if label and ended - began > self._rules.taught_seconds - 0.5 / self._rate:
                held = (times >= began - _TAUGHT_MARGIN_SECONDS) & (times <= ended + _TAUGHT_MARGIN_SECONDS)
                probabilities[held] = (1 - confidence) / (probabilities.shape[1] - 1)
                probabilities[held, labels.index(label)] = confidence
        return probabilities

    def _write(self, transcript: Transcript) -> None:
        del self.segments[self._settled :]
        self._settled += len(transcript.final)
        for letter in (*transcript.final, *transcript.open):
            self.segments.append(self._segment(letter, transcript.labels))
        transcript.final.clear()

    def _segment(self, letter: Letter, labels: list[str]) -> Segment:
        run, label = letter.run, labels[letter.run.shows]
        chances = zip(labels, (run.evidence / run.evidence.sum()).tolist(), strict=False)
        top = best_five({other: p for other, p in chances if p})
        is_apart = letter.starts_word or is_word(label) or is_word(self.segments[-1].label)
        end = min(run.end, self._time)
        return Segment(label, min(max(run.start, 0), end), end, run.confidence, top, is_apart)

    def _status(self, reading: "_Reading", points: Points, hand: Points | None) -> Status:
        if (guess := reading.guess) is None:
            return Status(points, "no hand")
        if not self.is_between_words and self._time - self.segments[-1].end < 2 * self._read_seconds:
            return Status(points, "written", guess, 1, hand)
        if reading.is_resting and not guess.is_taught:
            return Status(points, "resting", replace(guess, is_known=False))
        return Status(points, "signing" if guess.is_known else "unknown", guess, 0, hand)


class _Reading:
    """From when a hand comes into view until it has been gone for a while."""

    def __init__(self, start: float, arrived_at: float, reader: StepReader, transcript: Transcript, hands: int) -> None:
        self.start, self.arrived_at, self.reader, self.transcript = start, arrived_at, reader, transcript
        self.tracks = [Track() for _ in range(hands)]
        self.latest = np.empty(0)  # the reader's probabilities for the steps that it last worked out
        self.steps = self.settled = 0
        self.read_at = self.looked_at = -math.inf
        self.guess: Guess | None = None
        self.other: Points | None = None  # the hand that is not signing
        self.is_resting = False
        self.taught: list[tuple[str | None, float, float, float]] = []  # label, start, end and confidence

    @property
    def seen_at(self) -> float:
        return max(track.seen_at for track in self.tracks)

    def track_taught(self, time: float) -> None:
        assert self.guess
        label, confidence = self.guess.label if self.guess.is_taught else None, self.guess.confidence
        if self.taught and self.taught[-1][0] == label:
            _, began, _, best = self.taught.pop()
            self.taught.append((label, began, time, max(best, confidence)))
        else:
            self.taught.append((label, time, time, confidence))
