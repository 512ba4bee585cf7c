"""The list beside a landmark table that names its class numbers."""

import re
from collections.abc import Sequence
from pathlib import Path

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.sheets import COLUMN_NAMES, SHEETS, Row, Sheet, as_number, plain, read_sheets
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

_NAMED = re.compile("label|classes|names", re.IGNORECASE)
_HEADINGS = {*COLUMN_NAMES["label"].split(), "name", "names", "classes", "classnames", "signs", "letters"} - {"y"}


def name_classes(entries: Sequence[Entry], table: Sheet, sources: Sources) -> None:
    numbered = [(e, int(as_number(e.label) or 0)) for e in entries if re.fullmatch(r"\d+([.,]0*(e\+00)?)?", e.label)]
    if not numbered or not (sheet := _names_sheet(table, sources)):
        return
    sources.sheets = [other for other in sources.sheets if str(other) != str(sheet)]
    try:
        names = _names(list(sheet.rows()), {number for _, number in numbered})
    except HandspanError as error:
        raise HandspanError(f"Its class names in {sheet} cannot be used. {error}") from error
    sources.notes.append(f"{sheet} names the classes of {table}, from {min(names)}, which is {names[min(names)]}.")
    for entry, number in numbered:
        entry.label = names[number]


def _names_sheet(table: Sheet, sources: Sources) -> Sheet | None:
    own, path = table.file, table.file.path
    files = [file for file in sources.files if (file.root, file.path.parent) == (own.root, path.parent)]
    if not own.zipped:  # the table may have been given on its own
        files = [File(own.root, str(path.parent / f.name)) for f in Path(own.root, own.inside).parent.iterdir()]
    files = [file for file in files if file != own and file.suffix in SHEETS and _NAMED.search(file.path.stem)]
    beside = [*(sheet for sheet in sources.sheets if sheet.file == own), *(s for f in files for s in read_sheets(f))]
    lists = [s for s in beside if _NAMED.search(s.name) and (len(s.head) < 2 or len(s.head[-1][1]) < 4)]
    lists = [sheet for sheet in lists if sheet.file.path.stem.startswith(path.stem)] or lists
    if len(lists) > 1:
        raise HandspanError(f"{lists[0]} and {lists[1]} could both name its classes; keep only one beside it.")
    return lists[0] if lists else None


def _names(rows: list[Row], used: set[int]) -> dict[int, str]:
    """The one reading of the list that names every class in use."""
    pairs = [re.split(r"[\s:=]+", cells[0], maxsplit=1) if len(cells) == 1 else cells[:2] for _, cells in rows]
    pairs = [pair for pair in pairs if len(pair) == 2]
    for side in (0, 1):
        stated = {int(pair[side]): pair[1 - side] for pair in pairs if pair[side].isdecimal()}
        if used <= stated.keys():
            return {number: stated[number] for number in used}
    lines = dict(enumerate(rows[0][1], 1)) if len(rows) == 1 else {n: cells[0] for n, cells in rows if len(cells) == 1}
    first, *rest = [*lines.values()] or [""]
    is_headed = plain(first) in _HEADINGS or first.endswith(":") or (len(first) > 1 and set(map(len, rest)) == {1})
    # An empty line is an unused class, unless the classes do not bear that out.
    for listed in [dict([*lines.items()][1:])] * is_headed + [lines, dict(enumerate(lines.values()))]:
        starts = {min(listed, default=0) - base for base in (0, 1)} | ({1} if listed is lines else set())
        if len(fits := [start for start in starts if all(start + number in listed for number in used)]) == 1:
            return {number: listed[fits[0] + number] for number in used}
        if fits:
            raise HandspanError("They may count from 0 or from 1; put each number before its name, as in 1,A.")
    raise HandspanError(f"It lists {len(lines)} for classes {min(used)} to {max(used)}; name each class, as in 0,A.")
