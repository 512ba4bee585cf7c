"""Labels and signer names are the user's text. They are tidied, compared and sorted, and never interpreted."""

import re
import unicodedata

from handspan.errors import HandspanError

MAX_LABEL_LENGTH = 120
# The ASL letters that are drawn in the air, and the still letter whose handshape each begins with.
STROKES = {"J": "I", "Z": "D"}


def tidy(text: str) -> str:
    """One spelling for what looks the same: macOS decomposes accents, and typing adds spaces."""
    valid = text.encode(errors="replace").decode()  # a file name need not be valid Unicode
    return " ".join(unicodedata.normalize("NFC", valid).split())


def checked_label(text: str) -> str:
    label = tidy(text)
    if not label:
        raise HandspanError("The label is empty.")
    if len(label) > MAX_LABEL_LENGTH:
        raise HandspanError(f"The label is longer than {MAX_LABEL_LENGTH} characters.")
    return label


def identity(label: str) -> str:
    """Names that differ only in letter case, or as a spreadsheet turns 7 into 7.0, are the same name."""
    return re.sub(r"^(\d+)\.0$", r"\1", tidy(label).casefold())


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts 2 before 10."""
    return [(len(part.lstrip("0")) if part.isdecimal() else 0, part) for part in re.split(r"(\d+)", text)]
