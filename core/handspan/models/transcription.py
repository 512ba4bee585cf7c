"""From what a spelling reader sees at each step to letters and words.

The reader names a letter for as long as it is held, so repeats are always merged, and a double letter has a mark of
its own. That is what keeps a letter held for seconds from being written twice.
"""

from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from handspan.networks.tasks import SpellingDecoding
from handspan.spelling_symbols import AGAIN, BLANK, MARKS, REST, SPACE

# A word with more runs than this has its first half settled, so that the work for each step is bounded.
_MOST_RUNS = 80
_TEMPO_QUANTILE = 0.7
_QUICK_PASSAGE, _SURE = 3, 0.7  # this many short, sure letters in a row are quick spelling, whatever surrounds them
_LONGEST_WAIT, _ALIKE = 3.0, 0.7
_WHOLE_STROKE = 0.3  # seconds: an unhurried hand draws none in less
_SETTLING_DOUBT = 0.55  # over three steps, doubt about one handshape moves no more probability than this


class Run(NamedTuple):
    """Steps that show the same thing."""

    shows: int  # a letter's index, or a mark
    start: float
    end: float
    evidence: np.ndarray  # each output's probability, summed over its seconds
    change: float  # how plainly the hand changed at its start: by a blank, or by a leap in what it shows

    @property
    def weight(self) -> float:
        return float(self.evidence[self.shows])

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def confidence(self) -> float:
        return self.weight / float(self.evidence.sum())

    def joined(self, later: "Run") -> "Run":
        return Run(self.shows, self.start, later.end, self.evidence + later.evidence, self.change)


class Letter(NamedTuple):
    run: Run
    starts_word: bool


class Transcript:
    """Give it each step once as settled. It reads the newest steps too, and may then think better of them."""

    def __init__(self, labels: Sequence[str], rate: float, rules: SpellingDecoding) -> None:
        self.labels, self._rate, self._rules = list(labels), rate, rules
        self.final: list[Letter] = []
        self.open: list[Letter] = []  # the rest of the word that is being spelled
        named = {label.upper(): index for index, label in enumerate(labels)}
        self._lead_ins = {named[x]: named.get(first) for x, first in rules.stroke_starts.items() if x in named}
        self._runs: list[Run] = []
        self._recent = np.zeros((0, len(labels) + MARKS), np.float32)  # the last settled steps
        self._closed_at, self._starts_word, self._last_tempo = -np.inf, True, 0.0

    def read(self, probabilities: np.ndarray, start: float, settled: int, is_last: bool = False) -> None:
        """`probabilities` is (steps, outputs) from the time `start` on. The first `settled` will not come again."""
        known = len(self._recent)
        probabilities, settled = np.concatenate([self._recent, probabilities]), settled + known
        start, self._recent = start - known / self._rate, probabilities[max(0, settled - 2) : settled]
        skipped = max(known, round(max(0, self._closed_at - start) * self._rate))
        split = max(skipped, settled)
        self._runs = _extended(self._runs, self._runs_of(probabilities, start, skipped, split))
        runs = _extended(self._runs, self._runs_of(probabilities, start, split, len(probabilities)))
        while (end := self._word_end(runs)) or (is_last and (end := len(runs))):
            letters = self._letters(runs[:end], is_growing=False)
            self._settle(letters)
            self._last_tempo = float(np.median([run.weight for run in letters])) if letters else self._last_tempo
            self._closed_at, self._starts_word = runs[end - 1].end, True
            self._runs, runs = self._runs[end:], runs[end:]
        if len(self._runs) > _MOST_RUNS:
            letters = self._letters(runs[: _MOST_RUNS // 2], is_growing=True)
            self._settle(letters[:-1])
            self._runs, runs = (letters[-1:] + rest[_MOST_RUNS // 2 :] for rest in (self._runs, runs))
        self.open = self._placed(self._letters(runs, is_growing=True))

    def relabel(self, labels: Sequence[str]) -> None:
        """With more labels after those that it had, as when a sign is taught."""
        if added := [len(self.labels)] * (len(labels) - len(self.labels)):
            self._runs = [run._replace(evidence=np.insert(run.evidence, added, 0)) for run in self._runs]
            self.labels, self._recent = list(labels), np.insert(self._recent, added, 0, axis=1)

    def _settle(self, runs: list[Run]) -> None:
        self.final += self._placed(runs)
        self._starts_word &= not runs

    def _placed(self, runs: list[Run]) -> list[Letter]:
        return [Letter(run, self._starts_word and not place) for place, run in enumerate(runs)]

    def _runs_of(self, probabilities: np.ndarray, start: float, first: int, last: int) -> list[Run]:
        if first >= min(last, len(probabilities)):
            return []
        weighted = probabilities[first:last].copy()
        weighted[:, [REST, BLANK]] *= self._rules.blank_weight
        best, letters = weighted.argmax(1), weighted.shape[1] - MARKS
        edges = np.flatnonzero(np.r_[True, best[1:] != best[:-1], True])
        starts = edges[:-1]
        shows = np.where(best < letters, best, best - letters - MARKS)[starts]
        evidence = np.add.reduceat(weighted / weighted.sum(1, keepdims=True), starts) / self._rate
        around = probabilities.take(first + starts[:, None] + np.arange(-2, 2), 0, mode="clip")
        leap = np.abs(around[:, 0] - around[:, -1]).sum(1) / 2 - _SETTLING_DOUBT
        change = np.maximum(around[:, 1:3, BLANK].sum(1), leap)
        times = (start + (first + edges) / self._rate).tolist()
        return list(map(Run, shows.tolist(), times[:-1], times[1:], evidence, change.tolist()))

    def _word_end(self, runs: list[Run]) -> int:
        """How many of the runs make a finished word, or 0."""
        rested = 0.0
        for count, run in enumerate(runs, 1):
            if run.shows == REST:
                rested += run.seconds
            elif run.shows >= 0 and run.weight >= self._rules.least_letter:
                rested = 0
            if rested >= self._rules.space_seconds or (run.shows == SPACE and run.weight >= self._rules.least_letter):
                return count
        return 0

    def _letters(self, runs: list[Run], is_growing: bool) -> list[Run]:
        if not (holds := self._holds(runs)):
            return []
        holds = self._without_passing(holds, is_growing and holds[-1].end == runs[-1].end)
        repeats = [run for run in runs if run.shows == AGAIN]
        ends = [*(hold.start for hold in holds[1:]), np.inf]
        return [
            letter
            for hold, end in zip(holds, ends, strict=True)
            for letter in self._repeated(hold, [run for run in repeats if hold.start < run.start < end], end)
        ]

    def _holds(self, runs: list[Run]) -> list[Run]:
        rules, gap = self._rules, 0.0
        holds: list[Run] = []
        for run in runs:
            if run.shows < 0 or run.weight < (
                rules.least_stroke if run.shows in self._lead_ins else rules.least_letter
            ):
                gap += run.seconds * (run.shows in (BLANK, REST))
                continue
            if holds and gap < rules.release_seconds and (both := self._as_one(holds, run, gap)):
                holds[-1] = both
            else:
                holds.append(run)
            gap = 0
        return holds

    def _as_one(self, holds: list[Run], second: Run, gap: float) -> Run | None:
        """The last hold together with the next run, if they are one letter."""
        rules, first = self._rules, holds[-1]
        if first.shows == second.shows:
            return first.joined(second)
        if self._lead_ins.get(second.shows) == first.shows:
            # People wait on a stroke's first shape. Only in mid-word, and held like the letter before, was it meant.
            was_meant = len(holds) > 1 and first.seconds > max(rules.stroke_lead_in, _ALIKE * holds[-2].seconds)
            return None if was_meant else _as_stroke(first, second, second.shows)
        # The longer the letter is then held, the slower the hand, and the longer a stroke would have taken.
        briefest = min(max(_WHOLE_STROKE, second.seconds / 2), 2 * _WHOLE_STROKE)
        if self._lead_ins.get(first.shows) == second.shows and first.weight <= briefest:
            # Too brief for a stroke: its first shape was only being brought into place.
            return second._replace(start=first.start, change=first.change)
        if gap or second.change >= rules.least_change or max(first.seconds, second.seconds) < rules.long_hold:
            return None
        both = first.joined(second)
        # After a stroke the hand may stay as it is, and look like some other letter.
        has_drawn = first.shows in self._lead_ins and first.weight > rules.long_hold / 2
        return (
            _as_stroke(first, second, first.shows)
            if has_drawn
            else both._replace(shows=int(both.evidence[:-MARKS].argmax()))
        )

    def _without_passing(self, holds: list[Run], last_is_growing: bool) -> list[Run]:
        """A slow hand passes through other letters on its way, for as long as a quick one holds them."""
        weights = sorted([*(hold.weight for hold in holds), *filter(None, [self._last_tempo])])
        tempo = weights[min(len(weights) - 2, round(_TEMPO_QUANTILE * (len(weights) - 1)))] if len(weights) > 1 else 0
        rules, passing = self._rules, []
        before = 0.0
        for hold in holds:
            # One long hold says little of the letters before it: quick spellers, too, wait on a word's last letter.
            least = rules.passing_share * max(tempo - rules.long_hold, before / 2 - rules.long_hold)
            passing.append(hold.weight < (min(least, _WHOLE_STROKE) if hold.shows in self._lead_ins else least))
            before = before if passing[-1] else min(hold.weight, _LONGEST_WAIT)
        if not any(passing):
            return holds
        kept: list[Run] = []
        was_dropped = False
        for is_short, group in groupby(zip(passing, holds, strict=True), itemgetter(0)):
            passage = [hold for _, hold in group]
            if is_short and sum(hold.confidence > _SURE for hold in passage) < _QUICK_PASSAGE:
                passage, was_dropped = [hold for hold in passage if last_is_growing and hold is holds[-1]], True
            if was_dropped and kept and passage and passage[0].shows == kept[-1].shows:
                kept[-1] = kept[-1].joined(passage.pop(0))
            kept += passage
            was_dropped &= is_short
        return kept

    def _repeated(self, hold: Run, marks: list[Run], next_start: float) -> list[Run]:
        rules, is_stroke = self._rules, hold.shows in self._lead_ins
        least = rules.least_repeat + rules.repeat_share * (0 if is_stroke else min(hold.seconds, _LONGEST_WAIT))
        latest = hold.end - _WHOLE_STROKE * is_stroke
        marks = [mark for mark in marks if mark.weight >= least and mark.start <= latest]
        if not marks:
            return [hold]
        # A hand that is waved about must not write its letter over and over.
        marks = marks if is_stroke else [max(marks, key=lambda mark: mark.weight)]
        times = [hold.start, *(mark.start for mark in marks), max(hold.end, min(marks[-1].end, next_start))]
        share = hold.evidence / (len(marks) + 1)
        return [Run(hold.shows, start, end, share, 1) for start, end in pairwise(times)]

    @property
    def text(self) -> str:
        letters = [*self.final, *self.open]
        return "".join(" " * letter.starts_word + self.labels[letter.run.shows] for letter in letters).strip()


def _as_stroke(first: Run, second: Run, stroke: int) -> Run:
    """The still shape before or after a stroke is no evidence against it."""
    drawn = first if first.shows == stroke else second
    return first.joined(second)._replace(shows=stroke, evidence=drawn.evidence)


def _extended(runs: list[Run], later: list[Run]) -> list[Run]:
    if runs and later and runs[-1].shows == later[0].shows:
        return [*runs[:-1], runs[-1].joined(later[0]), *later[1:]]
    return runs + later
