"""KArSL: videos or folders of frames, named by number, and a workbook that names the signs."""

import re
from collections import defaultdict
from itertools import chain
from pathlib import Path

from handspan.datasets.importing.entries import Entry, Found
from handspan.datasets.importing.files import PICTURES, File
from handspan.datasets.importing.layouts import part_named
from handspan.datasets.importing.sheets import Sheet, as_number, cell_at, plain, read_sheets
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

_NAME = re.compile(r"\d\d_(\d\d)_(\d{4})_\(.*?\)")  # chapter, signer, sign, then the time of recording


def read(sources: Sources) -> Found:
    clips: dict[tuple[object, str, str, str], list[File]] = defaultdict(list)
    for file in sources.media:
        if name := _NAME.match(file.path.name) or _NAME.match(file.path.parent.name):
            clips[(file.root, file.path.parent) if file.suffix in PICTURES else file, name[0], name[1], name[2]].append(
                file
            )
    sources.take_media({file for files in clips.values() for file in files}.__contains__)
    labels = _labels(sources) if clips else {}
    for (_, _, signer, sign), (first, *rest) in clips.items():
        part = next(filter(None, map(part_named, reversed([first.root_name, *first.path.parts[:-1]]))), "")
        label, are_frames = labels.get(int(sign), sign), first.suffix in PICTURES
        yield Entry(str(first), label, (first, *rest), signer, part, is_frame_folder=are_frames)


def _labels(sources: Sources) -> dict[int, str]:
    """It comes as a download for each signer, so the workbook may be above the source."""
    above = [
        file for path in sources.paths for up in path.parents[:3] for file in up.glob("[Kk][Aa][Rr][Ss][Ll]*.xlsx")
    ]
    given = [Path(f.path) for f in sources.files if f.suffix == ".xlsx" and "karsl" in f.path.stem.lower()]
    sheets = chain(sources.sheets, (s for path in above for s in read_sheets(File(str(path.parent), path.name))))
    for sheet, header in ((s, [*map(plain, cells)]) for s in sheets for _, cells in s.head):
        if {"signid", "signarabic"} <= set(header):
            sources.sheets = [other for other in sources.sheets if other.file != sheet.file]
            return _column(sheet, header, f"sign{sources.options.language}")
    if given or above:
        raise HandspanError(f"{[*given, *above][0].name} is damaged, or lacks the columns SignID and Sign-Arabic.")
    sources.notes.append("KARSL-502_Labels.xlsx was not found, so the signs are numbers.")
    return {}


def _column(sheet: Sheet, header: list[str], name: str) -> dict[int, str]:
    labels: dict[int, str] = {}
    for _, cells in sheet.rows():
        sign = as_number(cell_at(cells, header.index("signid")))
        if sign is not None and (label := cell_at(cells, header.index(name if name in header else "signarabic"))):
            # Different signs may share a name, and must stay different classes.
            is_taken = label.casefold() in map(str.casefold, labels.values())
            labels[int(sign)] = f"{label} ({int(sign):04})" if is_taken else label
    return labels
