"""A stream's letters so far: finished words, which stay, and the word that is being spelled, which is read anew."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from handspan.models.transcription.runs import Run, extended, runs_of
from handspan.models.transcription.word import WordReader
from handspan.networks.tasks import SpellingDecoding
from handspan.spelling_symbols import MARKS, REST, SPACE

# A word with more runs than this has its first half settled, so that the work for each step is bounded.
_MOST_RUNS = 80


class Letter(NamedTuple):
    run: Run
    starts_word: bool


class Transcript:
    """Give it each step once as settled. It reads the newest steps too, and may then think better of them."""

    def __init__(self, labels: Sequence[str], rate: float, rules: SpellingDecoding) -> None:
        self.labels, self._rate, self._rules = list(labels), rate, rules
        self.final: list[Letter] = []
        self.open: list[Letter] = []  # the rest of the word that is being spelled
        self._words = WordReader(labels, rules)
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
        between = partial(runs_of, probabilities, start=start, rate=self._rate, blank_weight=self._rules.blank_weight)
        self._runs = extended(self._runs, between(skipped, split))
        runs = extended(self._runs, between(split, len(probabilities)))
        while (end := self._word_end(runs)) or (is_last and (end := len(runs))):
            letters = self._words.letters(runs[:end], self._last_tempo, is_growing=False)
            self._settle(letters)
            self._last_tempo = float(np.median([run.seconds for run in letters])) if letters else self._last_tempo
            self._closed_at, self._starts_word = runs[end - 1].end, True
            self._runs, runs = self._runs[end:], runs[end:]
        if len(self._runs) > _MOST_RUNS:
            letters = self._words.letters(runs[: _MOST_RUNS // 2], self._last_tempo, is_growing=True)
            self._settle(letters[:-1])
            self._runs, runs = (letters[-1:] + rest[_MOST_RUNS // 2 :] for rest in (self._runs, runs))
        self.open = self._placed(self._words.letters(runs, self._last_tempo, is_growing=True))

    def relabel(self, labels: Sequence[str]) -> None:
        """With more labels after those that it had, as when a sign is taught."""
        if added := [len(self.labels)] * (len(labels) - len(self.labels)):
            self._runs = [
                run._replace(evidence=np.insert(run.evidence, added, 0), odds=np.insert(run.odds, added, 0))
                for run in self._runs
            ]
            self.labels, self._recent = list(labels), np.insert(self._recent, added, 0, axis=1)

    def _settle(self, runs: list[Run]) -> None:
        self.final += self._placed(runs)
        self._starts_word &= not runs

    def _placed(self, runs: list[Run]) -> list[Letter]:
        return [Letter(run, self._starts_word and not place) for place, run in enumerate(runs)]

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

    @property
    def text(self) -> str:
        letters = [*self.final, *self.open]
        return "".join(" " * letter.starts_word + self.labels[letter.run.shows] for letter in letters).strip()
