"""A reader's steps, gathered into runs that show the same thing."""

from typing import NamedTuple

import numpy as np

from handspan.spelling_symbols import BLANK, MARKS, REST

_LEAST_PROBABILITY = 0.01
_SETTLING_DOUBT = 0.55  # over three steps, doubt about one handshape moves no more probability than this


class Run(NamedTuple):
    shows: int  # a letter's index, or a mark
    start: float
    end: float
    evidence: np.ndarray  # each output's probability, summed over its seconds
    odds: np.ndarray  # each letter's log odds against no letter, summed likewise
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

    def seconds_from(self, other: "Run") -> float:
        return round(max(0, other.start - self.end, self.start - other.end), 3)

    def joined(self, later: "Run") -> "Run":
        return Run(
            self.shows, self.start, later.end, self.evidence + later.evidence, self.odds + later.odds, self.change
        )


def runs_of(
    probabilities: np.ndarray, first: int, last: int, start: float, rate: float, blank_weight: float
) -> list[Run]:
    """Of the steps from `first` to before `last`. `probabilities` is (steps, outputs), from the time `start` on."""
    if first >= min(last, len(probabilities)):
        return []
    weighted = probabilities[first:last].copy()
    weighted[:, [REST, BLANK]] *= blank_weight
    letters, marks = weighted[:, :-MARKS], weighted[:, -MARKS:]
    no_letter = marks.sum(1)
    # A hand that is either of two letters is still a letter.
    best = np.where(letters.sum(1) > no_letter, letters.argmax(1), marks.argmax(1) - MARKS)
    edges = np.flatnonzero(np.r_[True, best[1:] != best[:-1], True])
    starts = edges[:-1]
    odds = np.log((letters + _LEAST_PROBABILITY) / (no_letter[:, None] + _LEAST_PROBABILITY))
    odds = np.add.reduceat(odds, starts) / rate
    evidence = np.add.reduceat(weighted / weighted.sum(1, keepdims=True), starts) / rate
    around = probabilities.take(first + starts[:, None] + np.arange(-2, 2), 0, mode="clip")
    leap = np.abs(around[:, 0] - around[:, -1]).sum(1) / 2 - _SETTLING_DOUBT
    change = np.maximum(around[:, 1:3, BLANK].sum(1), leap)
    times = (start + (first + edges) / rate).tolist()
    return list(map(Run, best[starts].tolist(), times[:-1], times[1:], evidence, odds, change.tolist()))


def extended(runs: list[Run], later: list[Run]) -> list[Run]:
    if runs and later and runs[-1].shows == later[0].shows:
        return [*runs[:-1], runs[-1].joined(later[0]), *later[1:]]
    return runs + later
