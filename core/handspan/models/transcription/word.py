"""The letters of one word, from its runs.

The reader names a letter for as long as it is held, so repeats are always merged, and a double letter has a mark of
its own. That is what keeps a letter held for seconds from being written twice. The slower the spelling, the more
a new letter costs, since a slow hand passes through other letters for as long as a quick one holds them.
"""

from bisect import bisect
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from handspan.models.transcription.runs import Run, extended
from handspan.models.transcription.viterbi import likeliest_letters
from handspan.networks.tasks import SpellingDecoding
from handspan.spelling_symbols import AGAIN, BLANK, REST, SPACE

_TEMPO_QUANTILE = 0.7
_SHORT = 0.35  # of the tempo
_QUICK_TEMPO = 1.0  # seconds a letter
_QUICK_PASSAGE, _SURE = 3, 0.7  # this many short, sure letters in a row are quick spelling, whatever surrounds them
_LONGEST_WAIT, _ALIKE = 3.0, 0.7
_FRAGMENT = 0.25  # of the evidence for the same stroke elsewhere in the word
_WHOLE_STROKE = 0.3  # seconds: an unhurried hand draws none in less


class WordReader:
    def __init__(self, labels: Sequence[str], rules: SpellingDecoding) -> None:
        named = {label.upper(): index for index, label in enumerate(labels)}
        self._lead_ins = {named[x]: named.get(first) for x, first in rules.stroke_starts.items() if x in named}
        self._rules = rules

    def letters(self, runs: list[Run], last_tempo: float, is_growing: bool) -> list[Run]:
        """`last_tempo` is the seconds a letter of the word before, or 0."""
        if not (holds := self._holds(runs, [0] * len(runs))):
            return []
        # A first reading gives the tempo, and a second allows for it.
        tempos = _tempos(holds, last_tempo, is_growing and holds[-1].end == runs[-1].end)
        starts = [hold.start for hold in holds[1:]]
        if max(tempos) > self._rules.long_hold:
            holds = self._holds(runs, [tempos[bisect(starts, run.start)] for run in runs]) or holds
        # In quick spelling a slide may be under way before its letter is formed, and so touch the hold after it.
        marks: dict[float, list[Run]] = {hold.start: [] for hold in holds}
        for mark in (run for run in runs if run.shows == AGAIN):
            nearest = min(reversed(holds), key=mark.seconds_from)
            is_slow = tempos[bisect(starts, mark.start)] > _QUICK_TEMPO
            if not mark.seconds_from(nearest) and not (is_slow and mark.start < nearest.start):
                marks[nearest.start].append(mark)
        return [letter for hold in holds for letter in self._repeated(hold, marks[hold.start])]

    def _holds(self, runs: list[Run], tempos: Sequence[float]) -> list[Run]:
        gap = repeat = 0.0
        holds: list[Run] = []
        for run in self._without_fragments(self._as_likeliest(runs, tempos)):
            if run.shows < 0:
                gap += run.seconds * (run.shows in (BLANK, REST))
                repeat += run.weight * (run.shows == AGAIN)
                continue
            if holds and not self._is_let_go(holds[-1], run, gap, repeat) and (both := self._as_one(holds, run, gap)):
                holds[-1] = both
            else:
                holds.append(run)
            gap = repeat = 0
        return holds

    def _as_likeliest(self, runs: list[Run], tempos: Sequence[float]) -> list[Run]:
        """With each letter's run named for the letter that it is part of. If none, it becomes a mark of no effect."""
        rules = self._rules
        if not (places := [place for place, run in enumerate(runs) if run.shows >= 0]):
            return runs

        def cost(place: int) -> float:
            is_flicker = place > 0 and runs[place - 1].shows >= 0 and runs[place].change < rules.least_change
            slowness = max(0, tempos[place] - rules.long_hold)
            return rules.letter_cost + rules.flicker_cost * is_flicker + rules.tempo_cost * slowness

        # A stroke grows out of its first shape, and is no slower for a slow speller's long holds.
        drawn = {(first, x): rules.letter_cost for x, first in self._lead_ins.items() if first is not None}
        letters = likeliest_letters(np.stack([runs[place].odds for place in places]), [*map(cost, places)], drawn)
        named = dict(zip(places, letters, strict=True))
        likeliest: list[Run] = []
        for place, run in enumerate(runs):
            shows = named.get(place, run.shows)
            likeliest[-1:] = extended(likeliest[-1:], [run._replace(shows=SPACE if shows is None else shows)])
        return likeliest

    def _without_fragments(self, runs: list[Run]) -> list[Run]:
        """A hand that gets ready for a stroke, or comes back from one, looks like a part of it."""
        for stroke in self._lead_ins:
            most = max((run.weight for run in runs if run.shows == stroke), default=0)
            least = max(self._rules.least_stroke, _FRAGMENT * most)
            runs = [run._replace(shows=BLANK) if run.shows == stroke and run.weight < least else run for run in runs]
        return runs

    def _is_let_go(self, hold: Run, following: Run, gap: float, repeat: float) -> bool:
        """`gap` is the seconds of no letter between them, and `repeat` the evidence of repeat marks."""
        # A stroke is not held, so little is needed to show that the hand went back to draw another.
        is_same_stroke = hold.shows == following.shows and hold.shows in self._lead_ins
        went_back = repeat >= self._rules.least_repeat / 2 or gap > max(_WHOLE_STROKE, hold.weight / 2)
        return gap >= self._rules.release_seconds or (is_same_stroke and went_back)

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
        # After a stroke the hand may stay as it is, and look like some other letter.
        has_drawn = first.shows in self._lead_ins and first.weight > _WHOLE_STROKE
        has_stayed = not gap and second.change < rules.least_change
        return _as_stroke(first, second, first.shows) if has_drawn and has_stayed else None

    def _repeated(self, hold: Run, marks: list[Run]) -> list[Run]:
        """At most twice: a hand that is waved about must not write its letter over and over."""
        fidgeting = self._rules.repeat_share * min(hold.seconds, _LONGEST_WAIT)
        marks = [x for x in marks if x.weight >= self._rules.least_repeat + fidgeting * (x.start > hold.start)]
        if not marks or hold.shows in self._lead_ins:
            return [hold]
        mark, half = max(marks, key=lambda x: x.weight), hold._replace(evidence=hold.evidence / 2, odds=hold.odds / 2)
        first, second = sorted([hold.start, mark.start])
        return [half._replace(start=first, end=second), half._replace(start=second, end=max(hold.end, mark.end))]


def _tempos(holds: list[Run], last_tempo: float, last_is_growing: bool) -> list[float]:
    """For each hold, how long the letters around it last."""
    lengths = sorted([*(hold.seconds for hold in holds), *filter(None, [last_tempo])])
    usual = lengths[min(len(lengths) - 2, round(_TEMPO_QUANTILE * (len(lengths) - 1)))] if len(lengths) > 1 else 0
    tempos, before = [], 0.0
    for hold in holds:
        # One long hold says little of the letters before it: quick spellers, too, wait on a word's last letter.
        tempos.append(min(max(usual, before / 2), _LONGEST_WAIT))
        before = before if hold.seconds < _SHORT * tempos[-1] else min(hold.seconds, _LONGEST_WAIT)
    are_short = [hold.seconds < _SHORT * tempo for hold, tempo in zip(holds, tempos, strict=True)]
    for is_short, group in groupby(range(len(holds)), are_short.__getitem__):
        passage = list(group)
        if is_short and sum(holds[place].confidence > _SURE for place in passage) >= _QUICK_PASSAGE:
            # The letter after them too, or it would be cheaper to begin that among them, and leave the rest out.
            for place in range(passage[0], min(passage[-1] + 2, len(holds))):
                tempos[place] = 0
    return [*tempos[:-1], 0] if last_is_growing and are_short[-1] else tempos


def _as_stroke(first: Run, second: Run, stroke: int) -> Run:
    """The still shape before or after a stroke is no evidence against it."""
    drawn = first if first.shows == stroke else second
    return first.joined(second)._replace(shows=stroke, evidence=drawn.evidence, odds=drawn.odds)
