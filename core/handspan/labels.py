"""Labels and signer names are the user's text. They are tidied, compared and sorted, and never interpreted."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from handspan.errors import HandspanError

MAX_LABEL_LENGTH = 120
# The ASL letters that are drawn in the air, and the still letter whose handshape each begins with.
STROKES = {"J": "I", "Z": "D"}
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\ufeff]")


def tidy(text: str) -> str:
    """One spelling for what looks the same: macOS decomposes accents, and typing adds spaces."""
    valid = text.encode(errors="replace").decode()  # a file name need not be valid Unicode
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", valid)).split())


def checked_label(text: str) -> str:
    label = tidy(text)
    if not label:
        raise HandspanError("The label is empty.")
    if len(label) > MAX_LABEL_LENGTH:
        raise HandspanError(f"The label is longer than {MAX_LABEL_LENGTH} characters.")
    return label


def identity(label: str, keep_case: bool = False) -> str:
    """Names that differ only in letter case, or as a spreadsheet turns 7 into 7.0, are the same name."""
    return re.sub(
        r"^(\d+)\.0$", r"\1", tidy(label) if keep_case else unicodedata.normalize("NFKC", tidy(label)).lower()
    )


def has_dotless_i(labels: Iterable[str]) -> bool:
    """In Turkish and its neighbours, I is not the capital of i."""
    return any("ı" in label or "İ" in label for label in labels)


class Spellings:
    """Gives a name as it is already spelled: exactly so if it is known, or else as the first that is the same name."""

    def __init__(self, known: Iterable[str] = (), keep_case: bool = False) -> None:
        self._keep_case = keep_case
        self._spellings = {name: name for name in known}
        self._first = {identity(name, keep_case): name for name in reversed(self._spellings)}

    def __call__(self, name: str) -> str:
        if name not in self._spellings:
            self._spellings[name] = self._first.setdefault(identity(name, self._keep_case), tidy(name))
        return self._spellings[name]

    @property
    def merged(self) -> dict[str, str]:
        return {tidy(name): spelling for name, spelling in self._spellings.items() if tidy(name) != spelling}


def class_indices(names: Iterable[str], labels: Sequence[str]) -> list[int]:
    """Where each name stands among `labels`, some of which may differ only in letter case."""
    spelled, indices = Spellings(labels), {label: index for index, label in enumerate(labels)}
    return [indices[spelled(name)] for name in names]


def is_word(label: str) -> bool:
    """A handshape may be labelled with a whole word, which then stands apart from its neighbours."""
    return sum(character.isalnum() for character in label) > 1 and label.upper() not in ("CH", "LL", "RR", "SCH")


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(len(part.lstrip("0")) if part.isdecimal() else 0, part) for part in re.split(r"(\d+)", text)]
