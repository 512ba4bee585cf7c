"""The list beside a landmark table that names its class numbers."""

import re
from collections import defaultdict
from pathlib import Path

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.sheets import SHEETS, Row, Sheet, as_number, cell_at, known_columns, plain, read_sheets
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

_NAMED = re.compile("label|classes|names", re.IGNORECASE)
_HEADING = re.compile("labels?|classes|gloss|(class|label|sign|gesture|letter)(name|label)s?")
_MAYBE_HEADING = re.compile("(name|class|sign|letter|word|gesture)s?|.*:|0", re.IGNORECASE)  # pandas writes a 0


def name_classes(tables: dict[Sheet, list[Entry]], sources: Sources) -> None:
    """Tables that share a list are read together: one of them may lack the class that shows where it starts."""
    lists, numbered = {}, defaultdict[str, list[tuple[Entry, int]]](list)
    for table, entries in tables.items():
        own = [(e, int(as_number(e.label) or 0)) for e in entries if re.fullmatch(r"\d+([.,]0*(e\+00)?)?", e.label)]
        if own and (sheet := _names_sheet(table, sources)):
            lists[str(sheet)] = sheet
            numbered[str(sheet)] += own
    sources.take_sheets(lambda sheet: str(sheet) in lists)
    for title, sheet in lists.items():
        try:
            names = _names(list(sheet.rows()), {number for _, number in numbered[title]})
        except HandspanError as error:
            raise HandspanError(f"The class names in {title} cannot be used. {error}") from error
        sources.report.notes.append(f"{title} names the classes, from {min(names)}, which is {names[min(names)]}.")
        for entry, number in numbered[title]:
            entry.label = names[number]


def _names_sheet(table: Sheet, sources: Sources) -> Sheet | None:
    """The nearest, beside or above the table."""
    own, path = table.file, table.file.path
    files = [file for file in sources.files if file.root == own.root and file.suffix in SHEETS]
    if own in map(File.at, sources.paths):  # it was given on its own
        files = [file for file in map(File.at, Path(own.root).iterdir()) if file.suffix in SHEETS]
    files = [f for f in files if f != own and _NAMED.search(f.path.stem) and f.path.parent in path.parents]
    near = [*(sheet for sheet in sources.sheets if sheet.file == own), *(s for f in files for s in read_sheets(f))]
    lists = [s for s in near if _NAMED.search(s.name) and (len(s.head) < 2 or len(s.head[-1][1]) < 10)]
    lists = [sheet for sheet in lists if sheet.file.path.parent == path.parent] or lists
    lists = [sheet for sheet in lists if sheet.file.path.stem.startswith(path.stem)] or lists
    if len(lists) > 1:
        raise HandspanError(f"{lists[0]} and {lists[1]} could both name the classes of {table}; keep only one.")
    return lists[0] if lists else None


def _names(rows: list[Row], used: set[int]) -> dict[int, str]:
    """The one reading of the list that names every class in use."""
    headers = (known_columns(cells) for _, cells in rows[:5] if not any(map(str.isdecimal, cells)))
    column = next((header["label"] for header in headers if "label" in header), 0)
    if stated := _stated_names([cells for _, cells in rows], column, used):
        return stated
    lines = dict(enumerate(rows[0][1], 1)) if len(rows) == 1 else {n: cell_at(cells, column) for n, cells in rows}
    lines = {n: name for n, name in lines.items() if name and not name.startswith(("# ", "sep="))}
    for listed in _without_headings(lines):
        # An empty line is an unused class, unless the classes do not bear that out.
        first, end = min(listed, default=0), max(listed, default=0)
        starts = {first, first - 1} | ({1} if listed is lines else set())
        if listed is lines and len(lines.get(first, "")) > 1 and first + 1 + max(used) == end:
            starts.add(first + 1)  # below a heading that we do not know
        if len(fits := [start for start in starts if all(start + number in listed for number in used)]) > 1:
            raise HandspanError("They may start at 0, at 1 or under a heading; number each name, as in 1,A.")
        if fits:
            return {number: listed[fits[0] + number] for number in used}
        if len(listed) == len(used) and max(used) - min(used) + 1 == len(used) and min(used) < 2:
            return dict(zip(sorted(used), listed.values(), strict=True))
    raise HandspanError(f"It lists {len(lines)} for classes {min(used)} to {max(used)}; name each class, as in 0,A.")


def _stated_names(rows: list[list[str]], label_column: int, used: set[int]) -> dict[int, str] | None:
    """If the list has its numbers in it: in a column, or as in "1. yes" and "yes: 1"."""
    pairs = [re.split(r"[.)]\s+|\s*[:=]\s*|\s+-\s+|\s+", cells[0], maxsplit=1) for cells in rows if len(cells) == 1]
    rows = rows + pairs if len({pair[0] for pair in pairs}) == len(pairs) else rows  # "sign 1" and "sign 2" are names
    rows = [cells for cells in rows if len(cells) > 1 and any(map(str.isdecimal, cells))]
    if len(rows) < max(2, len(used) / 2):
        return None
    texts = [column for column, cell in enumerate(rows[-1]) if not cell.isdecimal()] or [len(rows[-1]) - 1]
    name, readings = label_column if label_column in texts else texts[0], []
    for column in set(range(len(rows[-1]))) - set(texts):
        stated = {int(cells[column]): cell_at(cells, name) for cells in rows if cell_at(cells, column).isdecimal()}
        readings += [{number: stated[number] for number in used}] if used <= stated.keys() else []
    if not readings or any(reading != readings[0] for reading in readings):
        raise HandspanError(f"It needs one column that numbers classes {min(used)} to {max(used)}, as in 0,A.")
    return readings[0]


def _without_headings(lines: dict[int, str]) -> list[dict[int, str]]:
    """The lines that may be the names, the likelier first."""
    names = [*lines.values()]
    for place, name in enumerate(names[:5]):
        rest = dict([*lines.items()][place + 1 :])
        if _HEADING.fullmatch(plain(name)):
            return [rest]
        is_above_letters = len(name) > 1 and set(map(len, rest.values())) == {1}
        if not place and (is_above_letters or (_MAYBE_HEADING.fullmatch(name) and "1" not in names)):
            return [rest, lines]
    return [lines]
