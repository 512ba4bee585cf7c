"""Tables with one row of hand landmarks for each sample. One that cannot be read to its end gives none."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.formats.class_names import name_classes
from handspan.datasets.importing.layouts import named_parts, part_named, places, signers_by_folder
from handspan.datasets.importing.sheets import SAMPLE_FIELDS, Row, Sheet, as_number, cell_at, known_columns, plain
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError
from handspan.labels import natural_order
from handspan.landmarks.points import HAND_POINTS, Landmarks, both_hands, no_points

_SHAPES = {42: (1, 2), 63: (1, 3), 84: (2, 2), 126: (2, 3)}  # values in a row -> (hands, axes)
_AXIS = re.compile(r"^([xyz])(?![a-z])(.*)$|^(.*?)(?<![a-z])([xyz])(\W*\d*)$|^(.*[a-z])([xyz])(\d+)$")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg"}
_NOT_COORDINATES = {"", "hand", "handedness", "handlabel", "frame", "id", "index", "unnamed0", "time", "timestamp"}


class _Columns(NamedTuple):
    values: list[int]  # point by point, and axis by axis within a point
    roles: dict[str, int]
    width: int  # a row with more cells, as from an unquoted decimal comma, has them in the wrong places
    header: list[str] | None = None


def read(sources: Sources) -> Iterator[Entry]:
    tables = sources.take_sheets(lambda sheet: any(_is_data(cells) for _, cells in sheet.head))
    files = [table.file for table in tables]
    sources.table_roots.update(file.root for file in files)
    signers, located = signers_by_folder(files, sources.options.layout), places(files)
    parts, found = named_parts({table.name for table in tables}), {}
    for table in tables:
        with sources.report.skipping(table):
            found[table] = list(_rows(table, sources))
    name_classes(found, sources)
    for table, entries in found.items():
        folder = signers.get(table.file, "")
        signer = "" if {entry.label for entry in entries} == {folder} else folder  # or it is named after the sign
        for entry in entries:
            entry.signer = entry.signer or signer
            entry.part = part_named(entry.part) or parts[table.name] or located[table.file].part
            yield entry


def _is_data(cells: Sequence[str]) -> bool:
    return len(cells) >= min(_SHAPES) and sum(as_number(cell) is not None for cell in cells) >= HAND_POINTS


def _is_header(cells: Sequence[str]) -> bool:
    return len(cells) >= min(_SHAPES) and not _is_data(cells) and "label" in known_columns(cells)


def _rows(table: Sheet, sources: Sources) -> Iterator[Entry]:
    start, aspect = [row for row in table.head if len(row[1]) >= min(_SHAPES)], sources.options.aspect
    columns, total, count, name = _columns(start), np.zeros(()), 0, str(table)
    for number, cells in table.rows():
        if number < start[0][0] or cells == columns.header:
            continue
        if as_number(cell_at(cells, HAND_POINTS)) is None and _is_header(cells):
            raise HandspanError(f"Row {number} starts another table; give each a file of its own.")
        said: dict[str, Any] = {field: cell_at(cells, columns.roles.get(field)) for field in SAMPLE_FIELDS}
        with sources.report.skipping(source := f"{name}, row {number}"):
            landmarks = _landmarks(cells, columns)
            values = np.nan_to_num(landmarks.points[..., :2])
            # Any of these words may also be a sign, so the numbers must bear it out.
            is_summary = count and plain(said["label"]) in _SUMMARIES
            if is_summary and any(np.allclose(values, total / n, 1e-3) for n in (1, count)):
                raise HandspanError("The row is the total or mean of those above it.")
            total, count = total + values, count + 1
            old_key = Entry("", landmarks=_landmarks(cells, columns, aspect)).digest() if aspect else ""
            yield Entry(source, aspect=aspect, landmarks=landmarks, old_key=old_key, **said)


def _landmarks(cells: Sequence[str], columns: _Columns, aspect: float = 1) -> Landmarks:
    if len(cells) > columns.width or (len(cells) < columns.width and not columns.header):
        raise HandspanError(f"The row has {len(cells)} cells where the others have {columns.width}.")
    texts = [cell_at(cells, column) for column in columns.values]
    hand_count, axes = _SHAPES[len(texts)]
    values = np.array([as_number(text) for text in texts], float).reshape(hand_count, HAND_POINTS, axes)
    values[..., ::2] *= aspect
    points = no_points("hands")
    for index, hand in enumerate(values):
        if not (np.abs(np.diff(hand[:, :2], axis=0)) > 0).any():
            continue  # zeros or blanks stand for a missing hand
        if not (np.abs(hand) < 1e9).all():
            text = texts[index * hand.size + int(np.argmin(np.abs(hand) < 1e9))]
            raise HandspanError(f"{text!r} is not a coordinate." if text else "A coordinate is missing.")
        slot = both_hands(points)[index + 2 - hand_count]
        slot[:], slot[:, :axes] = (0, 0, 0, 1), hand
    if np.isnan(points).all():
        raise HandspanError("The row holds no hand.")
    return Landmarks.from_still(points)


def _columns(rows: Sequence[Row]) -> _Columns:
    header, *body = (cells for _, cells in rows)
    if _is_data(header) and " 1 2 3 4 5 6 7 8 " not in " ".join(["", *header]):  # as pandas heads unnamed columns
        return _bare_columns([header, *body])
    roles = known_columns(header)
    if {cell_at(cells, roles.get("label")).lower() for cells in body} <= {"left", "right"}:  # MediaPipe's handedness
        roles |= known_columns(["" if column == roles.get("label") else name for column, name in enumerate(header)])
    others = [column for column in range(len(header)) if column not in roles.values()]
    points: dict[str, dict[str, int]] = {}
    for column in others:
        if match := _AXIS.match(header[column].lower().replace("_", " ")):
            point = "".join(part or "" for part in match.group(2, 3, 5, 6, 8))
            points.setdefault(plain(point), {})[match[1] or match[4] or match[7]] = column
    order = sorted(points, key=natural_order) if all(re.search(r"\d", point) for point in points) else points
    values = [points[point][axis] for point in order for axis in "xyz" if axis in points[point]]
    if len(values) not in _SHAPES:
        values = [column for column in others if plain(header[column]) not in _NOT_COORDINATES]
    if "label" not in roles:
        if len(header) - 1 in _SHAPES and len(values) == len(header) and body:
            return _bare_columns(body)._replace(header=header)
        raise HandspanError("The table has no label column; call it label, class, sign or letter.")
    if len(values) not in _SHAPES:
        raise HandspanError(f"The table has {len(values)} coordinate columns; a hand needs 42 or 63.")
    return _Columns(values, roles, len(header), header)


def _bare_columns(rows: list[list[str]]) -> _Columns:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width - 1 not in _SHAPES:
        raise HandspanError(f"The table has {width} columns and no header; add one, or keep a label and 42 or 63.")

    def unlike_a_label(column: int) -> tuple[int, int, int]:
        numbers = [as_number(cells[column]) for cells in rows if len(cells) == width]
        return sum(n is not None and n != int(n) for n in numbers), -numbers.count(None), len(set(numbers))

    label = min((0, width - 1), key=unlike_a_label)
    if unlike_a_label(label)[0] > len(rows) / 2:
        raise HandspanError("Neither the first nor the last column holds labels; add a header that names them.")
    return _Columns([column for column in range(width) if column != label], {"label": label}, width)
