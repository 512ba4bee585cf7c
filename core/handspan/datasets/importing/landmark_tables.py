"""Tables with one row of hand landmarks per sample."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from handspan.datasets.importing.entries import Entry, Skipped, part_named
from handspan.datasets.importing.files import File
from handspan.datasets.importing.sheets import (
    SHEETS,
    Row,
    as_number,
    cell_at,
    first_rows,
    known_columns,
    plain,
    read_rows,
)
from handspan.errors import HandspanError
from handspan.landmarks.points import HAND_POINTS, Landmarks, both_hands, no_points

# Values in a row -> (hands, axes)
_SHAPES = {42: (1, 2), 63: (1, 3), 84: (2, 2), 126: (2, 3)}
_AXIS = re.compile(r"^([xyz])(?![a-z])(.*)$|^(.*?)(?<![a-z])([xyz])(\W*\d*)$|^(.*[a-z])([xyz])(\d+)$")
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg"}
_NOT_COORDINATES = {"", "hand", "handedness", "handlabel", "frame", "id", "index", "unnamed0", "time", "timestamp"}


@dataclass(frozen=True)
class _Columns:
    values: list[int]  # point by point, and axis by axis within a point
    roles: dict[str, int]
    width: int  # a row with more cells, as from an unquoted decimal comma, has them in the wrong places
    header_row: int = 0


def _is_data(cells: Sequence[str]) -> bool:
    return sum(as_number(cell) is not None for cell in cells) >= min(_SHAPES)


def is_landmark_table(rows: Sequence[Row]) -> bool:
    return any(len(cells) >= min(_SHAPES) for _, cells in rows)


def read_landmark_table(file: File, others: Sequence[File], aspect: float) -> Iterator[Entry | Skipped]:
    """`aspect` is the pictures' width over height, for tables whose x and y are fractions of each."""
    start = first_rows(file)
    columns = _columns(start)
    header = next((cells for number, cells in start if number == columns.header_row), None)
    names = _class_names(file, others)
    body_row = columns.header_row + 1 if header else next(n for n, cells in start if _is_data(cells))
    total, count = np.zeros(()), 0
    for number, cells in read_rows(file):
        if number < body_row or cells == header:
            continue
        source = f"{file}, row {number}"
        label, signer, part, take = (cell_at(cells, columns.roles.get(r)) for r in ("label", "signer", "part", "take"))
        try:
            landmarks = _landmarks(cells, columns, aspect)
            values = np.nan_to_num(landmarks.points[..., :2])
            # Any of these words may also be a sign, so the numbers must bear it out.
            if plain(label) in _SUMMARIES and count and any(np.allclose(values, total / n, 1e-3) for n in (1, count)):
                raise HandspanError("The row is the total or mean of those above it.")
            total, count = total + values, count + 1
            if names and re.fullmatch(r"\d+([.,]0*(e\+00)?)?", label):
                label = _named(int(as_number(label) or 0), names)
        except HandspanError as error:
            yield Skipped(source, str(error))
        else:
            yield Entry(source, label, signer=signer, part=part_named(part), take=take, landmarks=landmarks)


def _landmarks(cells: Sequence[str], columns: _Columns, aspect: float) -> Landmarks:
    if len(cells) > columns.width or (len(cells) < columns.width and not columns.header_row):
        raise HandspanError(f"The row has {len(cells)} cells where the others have {columns.width}.")
    texts = [cell_at(cells, column) for column in columns.values]
    hand_count, axes = _SHAPES[len(texts)]
    values = np.array([as_number(text) for text in texts], float).reshape(hand_count, HAND_POINTS, axes)
    values[..., ::2] *= aspect
    points = no_points("hands")
    for index, hand in enumerate(values):
        if not np.nan_to_num(hand[:, :2] - hand[0, :2]).any():
            continue  # zeros or blanks stand for a missing hand
        if not (np.abs(hand) < 1e9).all():
            text = texts[index * hand.size + int(np.argmin(np.abs(hand) < 1e9))]
            raise HandspanError(f"{text!r} is not a coordinate." if text else "A coordinate is missing.")
        slot = both_hands(points)[index + 2 - hand_count]
        slot[:], slot[:, :axes] = (0, 0, 0, 1), hand
    landmarks = Landmarks.from_still(points)
    if not landmarks.has_hand.any():
        raise HandspanError("The row holds no hand.")
    return landmarks


def _columns(rows: Sequence[Row]) -> _Columns:
    number, first = next((number, cells) for number, cells in rows if len(cells) >= min(_SHAPES))
    # pandas heads unnamed columns 0, 1, 2 ...
    counts_up = " 1 2 3 4 5 6 7 8 " in " ".join(["", *first])
    if counts_up or not _is_data(first):
        return _headed_columns(first, number, [cells for row, cells in rows if row > number])
    return _bare_columns([cells for _, cells in rows if _is_data(cells)])


def _headed_columns(header: list[str], row: int, body: list[list[str]]) -> _Columns:
    roles = known_columns(header)
    points: dict[str, dict[str, int]] = {}
    for column, name in enumerate(header):
        if column not in roles.values() and (match := _AXIS.match(name.lower().replace("_", " "))):
            axis = match[1] or match[4] or match[7]
            point = "".join(part or "" for part in match.group(2, 3, 5, 6, 8))
            points.setdefault(plain(point), {})[axis] = column
    order = list(points)
    if all(re.search(r"\d", point) for point in order):
        order.sort(key=lambda point: [(len(p), p) if p.isdigit() else (0, p) for p in re.split(r"(\d+)", point)])
    values = [points[point][axis] for point in order for axis in "xyz" if axis in points[point]]
    if len(values) not in _SHAPES:
        values = [c for c, name in enumerate(header) if c not in roles.values() and plain(name) not in _NOT_COORDINATES]
    if "label" not in roles:
        if len(values) - 1 in _SHAPES and len(values) == len(header) and body:
            return replace(_bare_columns(body), header_row=row)
        raise HandspanError("The table has no label column; call it label, class, sign or letter.")
    if len(values) not in _SHAPES:
        raise HandspanError(f"The table has {len(values)} coordinate columns; a hand needs 42 or 63.")
    return _Columns(values, roles, len(header), row)


def _bare_columns(rows: list[list[str]]) -> _Columns:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width - 1 not in _SHAPES:
        raise HandspanError(
            f"The table has {width} columns and no header; it needs a label and 42 or 63 values, "
            "or a header that names its columns."
        )
    rows = [cells for cells in rows if len(cells) == width]

    def unlike_a_label(column: int) -> tuple[int, int, int]:
        numbers = [as_number(cells[column]) for cells in rows]
        return -numbers.count(None), sum(n is not None and n != int(n) for n in numbers), len(set(numbers))

    label = min((0, width - 1), key=unlike_a_label)
    if label == 0 and unlike_a_label(0)[1]:
        raise HandspanError("Neither the first nor the last column holds labels; add a header that names them.")
    return _Columns([column for column in range(width) if column != label], {"label": label}, width)


def names_files(table: File, others: Sequence[File]) -> list[File]:
    """Files beside the table that may hold its class names, the likeliest first."""
    if not table.zipped:  # the table may have been given on its own
        folder = Path(table.root, table.inside).parent
        others = [File(table.root, str(table.path.parent / path.name)) for path in sorted(folder.iterdir())]
    beside = [f for f in others if f != table and f.suffix in SHEETS and f.path.parent == table.path.parent]
    named = [f for f in beside if re.search("label|classes|names", f.path.stem.lower())]
    own = [f for f in named if f.path.stem.startswith(table.path.stem)]
    return own or (named if len(named) == 1 else [])


def _class_names(table: File, others: Sequence[File]) -> list[str]:
    for file in names_files(table, others):
        rows = [cells for _, cells in read_rows(file)] if not is_landmark_table(first_rows(file)) else []
        if rows and all(len(cells) == 1 for cells in rows):
            return [cells[0] for cells in rows]
    return []


def _named(number: int, names: Sequence[str]) -> str:
    if number >= len(names):
        raise HandspanError(f"Class {number} has no name: the names file lists {len(names)}, counted from 0.")
    return names[number]
