"""Delimited text and workbooks as rows of text, however they were saved."""

import csv
import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from handspan.datasets.importing.files import File
from handspan.errors import HandspanError

SHEETS = {".csv", ".tsv", ".txt", ".xlsx"}
# How far down a header may be, below titles and notes.
HEADER_ROWS = 30

_COLUMN_NAMES = {
    "file": "filename file filepath path video videopath videofile videoname image imagepath imagename clip name",
    "label": "label gloss sign class classname letter word target gesture category labels character phrase y",
    "signer": "signer signerid participantid participant subject subjectid user userid person speaker",
    "part": "split subset set partition",
    "take": "take takeid",
    "variant": "variationid variation variant",
    "sequence": "sequenceid",
    "phrase": "phrase",
}

Row = tuple[int, list[str]]  # its number as an editor shows it, and its cells


def read_rows(file: File) -> Iterator[Row]:
    """The rows that hold anything, with their cells stripped."""
    for number, cells in _workbook_rows(file) if file.suffix == ".xlsx" else _text_rows(file):
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _text_rows(file: File) -> Iterator[Row]:
    try:
        with file.open() as binary, io.TextIOWrapper(binary, "utf-8-sig", newline="") as text:
            separator = _separator(text.read(2**16))
            text.seek(0)
            reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
            for cells in reader:
                yield reader.line_num, cells
    except UnicodeDecodeError as error:
        raise HandspanError("The table is not UTF-8 text; save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise HandspanError(f"The table cannot be read: {error}.") from error


def _separator(start: str) -> str:
    """The first that splits most lines. Commas come late, because they may be decimal marks."""
    lines = [line for line in re.sub(r'"[^"]*"', "x", start).splitlines()[:200] if line.strip()]
    counts = Counter(mark for line in lines for mark in "\t;|, " if mark in line.strip(" "))
    most = max((counts[mark] for mark in "\t;|,"), default=0)
    if most > len(lines) / 4:
        return next(mark for mark in "\t;|," if counts[mark] >= 0.75 * most)
    return " " if any(len(line.split()) > 40 for line in lines) else ","


def _workbook_rows(file: File) -> Iterator[Row]:
    import openpyxl

    with file.open() as binary:
        try:
            workbook = openpyxl.load_workbook(binary, read_only=True, data_only=True)
            # The largest, since a cover or notes may come first.
            sheet = max(workbook.worksheets, key=lambda sheet: (sheet.max_row or 0) * (sheet.max_column or 0))
            sheet.reset_dimensions()  # some programs state them wrongly, which would cut the rows short
            for number, values in enumerate(sheet.values, 1):
                yield number, ["" if value is None else str(value) for value in values]
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
            raise HandspanError("The workbook is damaged, or is not an .xlsx file.") from error


def as_number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def plain(name: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def known_columns(header: Sequence[str]) -> dict[str, int]:
    """Where the file, label, signer, part and take are. The more usual name wins."""
    names = [plain(cell) for cell in header]
    found = {}
    for role, usual in _COLUMN_NAMES.items():
        if matches := [names.index(name) for name in usual.split() if name in names]:
            found[role] = matches[0]
    return found


def cell_at(cells: Sequence[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def first_rows(file: File) -> list[Row]:
    return list(islice(read_rows(file), HEADER_ROWS))
