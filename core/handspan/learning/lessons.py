"""From a teacher's list of words to the signs that each asks for."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from handspan.errors import HandspanError
from handspan.labels import Spellings, is_word
from handspan.learning.signs import Signs
from handspan.vocabulary import split_words

MAX_WORDS, MAX_WORD_SIGNS = 2000, 40
_MOST_PROBLEMS = 3
_EVERYDAY_WORDS = Path(__file__).with_name("everyday_words.txt")
_MADE_UP_WORDS, _MADE_UP_LETTERS = 30, 4


class Item(NamedTuple):
    word: str
    signs: list[str]  # the model's labels: one, a phrase's words, or a word's letters


class Lesson(NamedTuple):
    items: list[Item]
    problems: str = ""  # about the words that were left out


def signing_lesson(signs: Signs, words: str, taught: Sequence[str] = ()) -> Lesson:
    """With no `words`, every sign is an item."""
    labels = list(dict.fromkeys([*signs.recognizer.labels, *taught]))
    if not words.strip():
        return Lesson([Item(label, [label]) for label in labels])
    return _planned(split_words(words), labels, signs.are_moving)


def reading_lesson(signs: Signs, words: str) -> Lesson:
    """Only what can be drawn. With no `words`, a model of handshapes spells everyday ones."""
    labels = [label for label in signs.recognizer.labels if signs.has_reference(label)]
    if not labels:
        raise HandspanError("This model came without references, so there is nothing to read.")
    if words.strip():
        return _planned(split_words(words), signs.recognizer.labels, signs.are_moving, signs.has_reference)
    if signs.are_moving:
        return Lesson([Item(label, [label]) for label in labels])
    if items := _planned(_EVERYDAY_WORDS.read_text("utf-8").split(), labels, False).items:
        return Lesson(items)
    if any(map(is_word, labels)):
        return Lesson([Item(label, [label]) for label in labels])
    made_up = (random.choices(labels, k=_MADE_UP_LETTERS) for _ in range(_MADE_UP_WORDS))
    return Lesson([Item("".join(letters), letters) for letters in made_up])


def _planned(
    words: Sequence[str], labels: Sequence[str], are_moving: bool, can_draw: Callable[[str], bool] = lambda _: True
) -> Lesson:
    if len(words) > MAX_WORDS:
        raise HandspanError(f"A lesson may have at most {MAX_WORDS:,} words.")
    splitter = _Splitter(labels, are_moving)
    items, problems = [], []
    for word in words:
        try:
            found = splitter.signs_of(word)
            if undrawn := [label for label in found if not can_draw(label)]:
                raise HandspanError(f"There is no drawing of “{undrawn[0]}” to read.")
            items.append(Item(found[0] if len(found) == 1 else word.lower(), found))
        except HandspanError as error:
            problems.append(str(error))
    more = [f"So it is with {len(problems) - _MOST_PROBLEMS} more."] * (len(problems) > _MOST_PROBLEMS)
    return Lesson(items, " ".join([*problems[:_MOST_PROBLEMS], *more]))


class _Splitter:
    """Takes the longest label that fits at each place. Moving signs stand for whole words, and spell nothing."""

    def __init__(self, labels: Sequence[str], are_moving: bool) -> None:
        self._known, self._spelled = set(labels), Spellings(labels)
        self._joint = " " if are_moving else ""
        self._longest = max(len(self._parts(label)) for label in labels)
        self._has_letters = not are_moving and sum(map(is_word, labels)) < len(labels) / 2

    def signs_of(self, word: str) -> list[str]:
        rest = self._parts(word)
        signs: list[str] = []
        while rest:
            if len(signs) == MAX_WORD_SIGNS:
                raise HandspanError(f"“{word[:20]}…” has more than {MAX_WORD_SIGNS} signs; put commas between words.")
            sizes = range(min(len(rest), self._longest), 0, -1)
            fits = ((size, self._spelled(self._joint.join(rest[:size]))) for size in sizes)
            size, label = next((fit for fit in fits if fit[1] in self._known), (1, None))
            if label:
                signs.append(label)
            elif rest[0] != " ":
                lacking = f"“{rest[0]}” in “{word[:60]}”" if self._has_letters else f"“{word[:60]}”"
                raise HandspanError(f"This model has no sign for {lacking}.")
            rest = rest[size:]
        return signs

    def _parts(self, text: str) -> list[str]:
        return text.split() if self._joint else list(text)
