"""The list beside a landmark table that names its class numbers."""

import re
from collections.abc import Sequence
from pathlib import Path

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.sheets import SHEETS, Row, Sheet, as_number, cell_at, known_columns, plain, read_sheets
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

_NAMED = re.compile("label|classes|names", re.IGNORECASE)
_HEADINGS = {"label", "labels", "classes", "classname", "classnames", "gloss"}
_MAYBE_HEADINGS = {"name", "names", "class", "sign", "signs", "letter", "letters", "word", "gesture"}  # or signs


def name_classes(entries: Sequence[Entry], table: Sheet, sources: Sources) -> None:
    numbered = [(e, int(as_number(e.label) or 0)) for e in entries if re.fullmatch(r"\d+([.,]0*(e\+00)?)?", e.label)]
    if not numbered or not (sheet := _names_sheet(table, sources)):
        return
    sources.take_sheets(lambda other: str(other) == str(sheet))
    try:
        names = _names(list(sheet.rows()), {number for _, number in numbered})
    except HandspanError as error:
        raise HandspanError(f"Its class names in {sheet} cannot be used. {error}") from error
    sources.report.notes.append(
        f"{sheet} names the classes of {table}, from {min(names)}, which is {names[min(names)]}."
    )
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
    column = next((known["label"] for _, cells in rows[:5] if "label" in (known := known_columns(cells))), 0)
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


def _without_headings(lines: dict[int, str]) -> list[dict[int, str]]:
    """The lines that may be the names, the likelier first."""
    names = [*lines.values()]
    for place, name in enumerate(names[:5]):
        rest = dict([*lines.items()][place + 1 :])
        if plain(name) in _HEADINGS:
            return [rest]
        is_above_letters = len(name) > 1 and set(map(len, rest.values())) == {1}
        if not place and (plain(name) in _MAYBE_HEADINGS or name.endswith(":") or is_above_letters):
            return [rest, lines]
    return [lines]
