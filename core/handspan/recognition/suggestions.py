"""Likely words for what was spelled. They are only ever offered: a name is in no word list."""

import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from handspan.recognition.results import Segment
from handspan.vocabulary import common_english

# The list is made from film subtitles. Whoever spells one of these still gets it, but it is not put in their mouth.
_NEVER_OFFERED = re.compile(
    r".*(FUCK|SHIT|CUNT|BITCH|WHORE|SLUT|NIGG|FAGG|ASSHOLE|COCKSUCK|RETARD).*"
    r"|(FAG|DYKE|KIKE|SPIC|CHINK|COON|GOOK|WOP|JAP|TWAT|TIT|COCK|DICK|PUSSY|ASS|RAPE|PORN)S?"
)
_CANDIDATES, _LONGEST_WORD = 40, 40
# Costs, as negative log-probabilities. A reader misses letters more often than it adds them.
_MISSED, _MISSED_DOUBLE, _NOT_YET_SPELLED, _ADDED, _UNFORESEEN = 3.0, 1.5, 2.5, 4.0, 5.0
_RARITY = 0.5  # for each factor of e by which a word is rarer than the commonest
_MOST_COST, _MOST_COST_A_LETTER = 2.0, 1.6


class WordList:
    def __init__(self, rarities: dict[str, float]) -> None:
        """The commonest first, in capitals or not."""
        self._words = {word.upper(): rarity for word, rarity in rarities.items()}
        self._keys = list(self._words)

    @staticmethod
    def of(vocabulary: Sequence[str] | None) -> "WordList":
        """A user's own words, all equally likely; or with none, common English ones."""
        return _english() if vocabulary is None else _own(tuple(vocabulary))

    def likeliest(self, word: str | Sequence[Segment]) -> list[str]:
        """Best first, and with the word itself if it is listed. Segments also say what else each letter may be."""
        letters = [{x: 1.0} for x in word.upper()] if isinstance(word, str) else _alternatives(word)
        spelled = _text(word)
        if not 2 <= len(spelled) <= _LONGEST_WORD:
            return []
        # A first sieve, in which a letter that is missing costs least.
        near = process.extract(
            spelled, self._keys, scorer=Levenshtein.distance, scorer_kwargs={"weights": (2, 3, 3)}, limit=_CANDIDATES
        )
        costs = {candidate: _cost(letters, candidate) for candidate, _, _ in near}
        fitting = [x for x, cost in costs.items() if cost <= _MOST_COST + _MOST_COST_A_LETTER * len(spelled)]
        return sorted(fitting, key=lambda candidate: costs[candidate] + self._words[candidate])

    def suggest(self, word: str | Sequence[Segment], count: int = 3) -> list[str]:
        return [candidate for candidate in self.likeliest(word) if candidate != _text(word)][:count]

    def for_unlisted(self, segments: Sequence[Segment]) -> dict[str, list[str]]:
        """Suggestions for each word of a text that is not itself in the list."""
        starts = [place for place, segment in enumerate(segments) if segment.starts_word]
        words = {_text(segments[a:b]): segments[a:b] for a, b in pairwise([*starts, len(segments)]) if b - a > 1}
        return {text: offered for text, x in words.items() if text not in self._words and (offered := self.suggest(x))}


@cache
def _english() -> WordList:
    counts = {word: count for word, count in common_english().items() if not _NEVER_OFFERED.fullmatch(word)}
    most = max(counts.values())
    return WordList({word: _RARITY * math.log(most / count) for word, count in counts.items()})


@lru_cache(maxsize=4)
def _own(words: tuple[str, ...]) -> WordList:
    return WordList(dict.fromkeys(words, 0))


def _text(word: str | Sequence[Segment]) -> str:
    return (word if isinstance(word, str) else "".join(segment.label for segment in word)).upper()


def _alternatives(segments: Sequence[Segment]) -> list[dict[str, float]]:
    return [
        {label.upper(): min(1, p / max(segment.confidence, 1e-6)) for label, p in segment.top} | {character: 1}
        for segment in segments
        for character in segment.label.upper()
    ]


def _cost(letters: list[dict[str, float]], word: str) -> float:
    """An edit distance in which a letter costs little to change into one of its own alternatives."""
    missed = [_MISSED_DOUBLE if word[place - 1 : place] == x else _MISSED for place, x in enumerate(word)]
    row = [sum(missed[:place]) for place in range(len(word) + 1)]
    for count, chances in enumerate(letters, 1):
        above, row = row, [row[0] + _ADDED]
        for place, character in enumerate(word):
            changed = min(_UNFORESEEN, -math.log(chances.get(character, 0) + 1e-9))
            skipped = min(missed[place], _NOT_YET_SPELLED) if count == len(letters) else missed[place]
            row.append(min(above[place] + changed, above[place + 1] + _ADDED, row[-1] + skipped))
    return row[-1]
