"""Delimited text, JSON Lines and each sheet of a workbook as rows of text, however they were saved."""

import csv
import io
import json
import math
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from handspan.datasets.importing.files import File
from handspan.errors import HandspanError

SHEETS = {".csv", ".tsv", ".txt", ".xlsx", ".jsonl"}
_HEAD_ROWS = 30  # how far down a header may be, below titles and notes
# The more usual name wins.
_COLUMN_NAMES = {
    "file": "filename file filepath path video videopath videofile videoname image imagepath imagename clip name "
    "videoid",
    "label": "label gloss sign class classname letter word target gesture category labels character phrase y",
    "signer": "signer signerid signername participantid participant subject subjectid user userid person personid "
    "speaker student performer",
    "part": "split subset set partition",
    "take": "take takeid",
    "variant": "variationid variation variant",
} | {name: name for name in ("sequenceid", "phrase", "framestart", "frameend", "signid", "signarabic", "signenglish")}
SAMPLE_FIELDS = ("label", "signer", "part", "take", "variant")

Row = tuple[int, list[str]]  # its number as an editor shows it, and its cells


class Sheet:
    def __init__(self, file: File, title: str = "", rows: list[Row] | None = None) -> None:
        self.file, self.title, self._rows = file, title, rows
        self.name = title or file.path.stem
        self.head: list[Row] = []  # enough to recognise it by
        self.problem = ""  # why the head ends early
        try:
            self.head.extend(islice(self.rows(), _HEAD_ROWS))
        except HandspanError as error:
            self.problem = str(error)

    @classmethod
    def of_records(cls, file: File, records: list[dict[str, Any]]) -> "Sheet":
        names = list(dict.fromkeys(name for record in records for name in record))
        return cls(file, "", _as_text([names, *(map(record.get, names) for record in records)], 0))

    def __str__(self) -> str:
        return f"{self.file}, sheet {self.title}" if self.title else str(self.file)

    def rows(self) -> Iterator[Row]:
        """Those that hold anything, with their cells stripped."""
        for number, cells in _text_rows(self.file) if self._rows is None else self._rows:
            cells = [cell.removeprefix("\ufeff").strip() for cell in cells]  # joined files have a mark at each start
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells

    def header(self, *roles: str) -> Row | None:
        """The first row that has a column for each of these roles."""
        return next((row for row in self.head if known_columns(row[1]).keys() >= set(roles)), None)

    def records(self, *roles: str) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row below that header, with its cells by role, and any "problem" that it has."""
        start, header = self.header(*roles) or (0, [])
        columns = known_columns(header)
        for number, cells in self.rows():
            if number > start and cells != header:
                row = defaultdict(str, {name: cell_at(cells, column) for name, column in columns.items()})
                problem = f"The row has {len(cells)} cells where the header has {len(header)}."
                yield number, row | {"problem": problem if len(cells) > len(header) else ""}


def read_sheets(file: File) -> list[Sheet]:
    if file.suffix not in (".xlsx", ".jsonl"):
        return [Sheet(file)]
    import openpyxl

    tables: dict[str, list[Row]] = {}
    with file.open() as binary:
        try:
            if file.suffix == ".jsonl":
                return [Sheet.of_records(file, [json.loads(line) for line in binary if line.strip()])]
            for sheet in openpyxl.load_workbook(binary, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly, which would cut the rows short
                tables[sheet.title] = _as_text(sheet.values, 1)
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, TypeError, AttributeError) as error:
            raise HandspanError(f"It is damaged, or is not a {file.suffix} file; save it again.") from error
    return [Sheet(file, title if len(tables) > 1 else "", rows) for title, rows in tables.items() if rows]


def _as_text(rows: Iterable[Iterable[object]], start: int) -> list[Row]:
    return list(enumerate((["" if value is None else str(value) for value in row] for row in rows), start))


def _text_rows(file: File) -> Iterator[Row]:
    with file.open() as binary, io.TextIOWrapper(binary, "utf-8-sig", "replace", newline="") as text:
        separator = _separator(text.read(2**16))
        text.seek(0)
        reader, line, widest = csv.reader(text, delimiter=separator, skipinitialspace=True), 1, 2
        try:
            for cells in reader:
                if "\ufffd" in "".join(cells):
                    raise HandspanError(f"Line {line} is not UTF-8 text; save the table as CSV UTF-8.")
                if reader.line_num > line and any(_holds_rows(cell, separator, widest) for cell in cells):
                    raise csv.Error
                yield line, cells
                line, widest = reader.line_num + 1, max(widest, len(cells))
        except csv.Error as error:
            raise HandspanError(f"Line {line} opens a quotation mark that it does not close; remove it.") from error


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """A cell may have several lines, but not ones that are themselves rows."""
    counts = [line.count(separator) for line in cell.splitlines()]
    return len(counts) > 1 and (max(counts[1:]) >= width - 1 or sum(counts) >= max(width - 1, 5))


def _separator(start: str) -> str:
    """The first that splits most lines. Commas come late, because they may be decimal marks."""
    lines = [line for line in re.sub(r'"[^"\r\n]*"', "x", start).splitlines()[:200] if line.strip()]
    counts = Counter(mark for line in lines for mark in "\t;|," if mark in line)
    if (most := max(counts.values(), default=0)) > len(lines) / 4:
        return next(mark for mark in "\t;|," if counts[mark] >= 0.75 * most)
    return " " if any(len(line.split()) > 40 for line in lines) else ","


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
    names = [plain(cell) for cell in header]
    found = {role: [names.index(n) for n in usual.split() if n in names] for role, usual in _COLUMN_NAMES.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def cell_at(cells: Sequence[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""
