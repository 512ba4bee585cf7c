"""A table of results, and how it is written as Markdown and CSV. Its numbers stay numbers until then."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from handspan.studies.intervals import Interval


class Column(NamedTuple):
    title: str
    style: str = ""  # for `format`; empty for text
    scale: float = 1


def percent(title: str) -> Column:
    return Column(f"{title} (%)", ".1f", 100)


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]  # of text, numbers, intervals and None

    def texts(self) -> list[list[str]]:
        return [[_text(cell, column) for cell, column in zip(row, self.columns, strict=True)] for row in self.rows]

    def flat(self) -> list[tuple[Column, list[Any]]]:
        """Its columns in their units, with two more for the ends of intervals, so that each can be sorted."""
        flat = []
        for index, column in enumerate(self.columns):
            cells = [row[index] for row in self.rows]
            flat.append((column, [cell.mean if isinstance(cell, Interval) else cell for cell in cells]))
            spans = [cell if isinstance(cell, Interval) and cell.is_known else None for cell in cells]
            for end in ("low", "high") if any(spans) else ():
                flat.append((column._replace(title=f"95% {end}"), [span and getattr(span, end) for span in spans]))
        return [(c, [x * c.scale if c.style and x is not None else x for x in cells]) for c, cells in flat]

    def markdown(self) -> str:
        texts = [[column.title for column in self.columns], *self.texts()]
        header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in texts)
        rule = "|" + "|".join("---:" if column.style else "---" for column in self.columns) + "|"
        return "\n".join([header, rule, *rows, "", markdown_text(self.caption), ""])

    def csv(self) -> bytes:
        columns, cells = zip(*self.flat(), strict=True)
        rounded = ([float(f"{x:.6g}") if isinstance(x, float) else x for x in row] for row in zip(*cells, strict=True))
        return csv_bytes([[column.title for column in columns], *rounded])


def _text(cell: Any, column: Column) -> str:
    if cell is None or not column.style:
        return "" if cell is None else str(cell)
    if not isinstance(cell, Interval):
        return format(cell * column.scale, column.style.replace(".", "z."))  # z: never -0.0
    mean, low, high = (_text(x, column) for x in cell)
    return f"{mean} ({low} to {high})" if cell.is_known else mean


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~$&#!])", r"\\\1", text)


def csv_bytes(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads Arabic


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
