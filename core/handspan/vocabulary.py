"""Lists of words: common English, or a user's own, typed or in a file; and which of a model's signs one names."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

from handspan.errors import HandspanError
from handspan.labels import Spellings, identity, tidy

Vocabulary = str | Path | Iterable[str]

MAX_WORDS = 500_000
_MAX_FILE_BYTES = 2**24
_TABLE_SUFFIXES = (".csv", ".tsv")
_FILE_SUFFIXES = (".txt", *_TABLE_SUFFIXES)
# Commas in Latin, Arabic and CJK writing, and what a spreadsheet puts between cells.
_SEPARATORS = re.compile("[,\u060c\uff0c\u3001;\t\r\n]")
# Not #BANK, which is how a spelled word is glossed, nor the heading of a column of numbers.
_COMMENT = re.compile(r"^[ \t]*#(?![\w,;\t]).*", re.MULTILINE)
_HEADINGS = ("gloss", "glosses", "label", "labels", "word", "words", "sign", "signs", "vocabulary")
_HEAD_LINES = 10  # how far down a table's header may be, below a title
_MOST_NAMED = 5
_COMMON_WORDS = 40_000


def common_english() -> dict[str, int]:
    """Words in capitals, with how often they are used, the commonest first."""
    from spellchecker import SpellChecker

    counts = Counter(SpellChecker().word_frequency.dictionary).most_common(_COMMON_WORDS)
    return {word.upper(): count for word, count in counts if word.isalpha()}


def split_words(text: str) -> list[str]:
    """Words separated by commas or lines. It never opens a file, so the text may come from anyone."""
    return _checked(word.strip().strip('"') for word in _SEPARATORS.split(text))


def read_vocabulary(vocabulary: Vocabulary) -> list[str]:
    """A list of words, a file of them, or text with commas between them."""
    if not isinstance(vocabulary, str | Path):
        return _checked(vocabulary)
    if isinstance(vocabulary, str) and not _names_a_file(vocabulary):
        return split_words(vocabulary)
    try:
        with Path(vocabulary).open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise HandspanError(f"The vocabulary {vocabulary} cannot be read: {error.strerror}.") from error
    if len(content) > _MAX_FILE_BYTES:
        raise HandspanError(f"{vocabulary} is larger than the limit of {_MAX_FILE_BYTES >> 20} MB for a word list.")
    return words_in_file(content, str(vocabulary))


def words_in_file(content: bytes, name: str) -> list[str]:
    """Of a plain list, or of the column of a table that is headed as one of words."""
    try:
        text = _COMMENT.sub("", content.decode("utf-8-sig"))
        column = _headed_column(text.splitlines()) if name.lower().endswith(_TABLE_SUFFIXES) else []
        return _checked(column) if column else split_words(text)
    except (UnicodeDecodeError, csv.Error) as error:
        raise HandspanError(f"The vocabulary {name} is not a list in UTF-8 text; save it as that.") from error


def _headed_column(lines: list[str]) -> list[str]:
    lines = [line for line in lines if line.strip(' \t,;"')]
    for place, line in enumerate(lines[:_HEAD_LINES]):
        separator = next((mark for mark in "\t;" if mark in line), ",")
        header = [identity(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
        is_table = sum(map(bool, header)) > 1
        # WORD and SIGN are signs too, so further down a single column they are no heading.
        if (heading := next(filter(header.__contains__, _HEADINGS), None)) and (is_table or not place):
            rows = csv.reader(lines[place + 1 :], delimiter=separator, skipinitialspace=True)
            return [cell for row in rows for cell in (row[header.index(heading) :][:1] if is_table else row)]
        if is_table:
            break
    return []


def matching_labels(words: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The labels that `words` name, spelled as the model spells them."""
    spellings = {identity(label): label for label in labels}
    if unknown := [word for word in words if identity(word) not in spellings]:
        named = ", ".join(repr(word[:40]) for word in unknown[:_MOST_NAMED])
        more = f" and {len(unknown) - _MOST_NAMED} more" if len(unknown) > _MOST_NAMED else ""
        close = get_close_matches(identity(unknown[0]), spellings, 1)
        hint = f"; did you mean {spellings[close[0]]!r}?" if close else "."
        raise HandspanError(f"This model has no sign for {named}{more}{hint}")
    return [*map(Spellings(labels), words)]  # the exact spelling first: Turkish has both I and i


def _names_a_file(text: str) -> bool:
    # A mistyped file name must not become a list of one word.
    looks_like_one = "," not in text and (text.lower().endswith(_FILE_SUFFIXES) or text.startswith(("/", "./", "../")))
    return looks_like_one or os.path.isfile(text)  # noqa: PTH113 (Path raises for a long list)


def _checked(words: Iterable[str]) -> list[str]:
    unique = dict.fromkeys(filter(None, map(tidy, words)))
    if len(unique) > MAX_WORDS:
        raise HandspanError(f"The vocabulary has more than the limit of {MAX_WORDS:,} words.")
    if not unique:
        raise HandspanError("The vocabulary has no words; give some, separated by commas.")
    return list(unique)
