"""From a teacher's list of words to the signs that each asks for."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from handspan.errors import HandspanError
from handspan.labels import identity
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
        shown = [label for label in labels if signs.has_reference(label) or label in taught]
        return Lesson([Item(label, [label]) for label in shown or labels])
    return _planned(split_words(words), labels, signs.are_moving)


def reading_lesson(signs: Signs, words: str) -> Lesson:
    """Only what can be drawn. With no `words`, a model of handshapes spells everyday ones."""
    labels = [label for label in signs.recognizer.labels if signs.has_reference(label)]
    if not labels:
        raise HandspanError("This model came without references, so there is nothing to read.")
    if words.strip():
        return _planned(split_words(words), labels, signs.are_moving)
    if signs.are_moving:
        return Lesson([Item(label, [label]) for label in labels])
    if items := _planned(_EVERYDAY_WORDS.read_text("utf-8").split(), labels, False).items:
        return Lesson(items)
    if any(len(label) > 1 for label in labels):
        return Lesson([Item(label, [label]) for label in labels])
    made_up = (random.choices(labels, k=_MADE_UP_LETTERS) for _ in range(_MADE_UP_WORDS))
    return Lesson([Item("".join(letters), letters) for letters in made_up])


def _planned(words: Sequence[str], labels: Sequence[str], are_moving: bool) -> Lesson:
    if len(words) > MAX_WORDS:
        raise HandspanError(f"A lesson may have at most {MAX_WORDS:,} words.")
    known = {identity(label): label for label in labels}
    items, problems = [], []
    for word in words:
        try:
            found = _signs_of(word, known, are_moving)
            items.append(Item(found[0] if len(found) == 1 else word.lower(), found))
        except HandspanError as error:
            problems.append(str(error))
    more = [f"So it is with {len(problems) - _MOST_PROBLEMS} more."] * (len(problems) > _MOST_PROBLEMS)
    return Lesson(items, " ".join([*problems[:_MOST_PROBLEMS], *more]))


def _signs_of(word: str, known: dict[str, str], are_moving: bool) -> list[str]:
    """The longest label that fits at each place. Moving signs stand for whole words, and spell nothing."""
    rest, joint = (identity(word).split(), " ") if are_moving else (list(identity(word)), "")
    signs: list[str] = []
    while rest:
        if len(signs) == MAX_WORD_SIGNS:
            raise HandspanError(f"“{word[:20]}…” has more than {MAX_WORD_SIGNS} signs; put commas between words.")
        size = next((size for size in range(min(len(rest), 120), 0, -1) if joint.join(rest[:size]) in known), 0)
        if size:
            signs.append(known[joint.join(rest[:size])])
        elif rest[0] != " ":
            spells = not are_moving and sum(len(name) == 1 for name in known) > len(known) / 2
            lacking = f"“{rest[0]}” in “{word[:60]}”" if spells else f"“{word[:60]}”"
            raise HandspanError(f"This model has no sign for {lacking}.")
        rest = rest[size or 1 :]
    return signs
