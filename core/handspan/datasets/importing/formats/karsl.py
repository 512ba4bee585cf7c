"""KArSL: videos or folders of frames, named by number, and a workbook that names the signs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import PICTURES, File
from handspan.datasets.importing.layouts import part_named
from handspan.datasets.importing.sheets import as_number, read_sheets
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError

_NAME = re.compile(r"\d\d_(\d\d)_(\d{4})_\(.*?\)")  # chapter, signer, sign, then the time of recording
_WORKBOOK = "[Kk][Aa][Rr][Ss][Ll]*.xlsx"


def read(sources: Sources) -> Iterator[Entry]:
    names = {file: _NAME.match(file.path.name) or _NAME.match(file.path.parent.name) for file in sources.media}
    clips: dict[tuple[object, str, str, str], list[File]] = defaultdict(list)
    for file, name in ((file, name) for file in sources.take_media(names.get) if (name := names[file])):
        place = (file.root, file.path.parent) if file.suffix in PICTURES else file
        clips[place, name[0], name[1], name[2]].append(file)
    labels = _labels(sources) if clips else {}
    for (_, _, signer, sign), (first, *rest) in clips.items():
        part = next(filter(None, map(part_named, reversed([first.root_name, *first.path.parts[:-1]]))), "")
        label, are_frames = labels.get(int(sign), sign), first.suffix in PICTURES
        yield Entry(str(first), label, (first, *rest), signer, part, is_frame_folder=are_frames)


def _labels(sources: Sources) -> dict[int, str]:
    """It comes as a download for each signer, so the workbook may be above the source."""
    around = [File.at(path) for source in sources.paths for up in source.parents[:3] for path in up.glob(_WORKBOOK)]
    books = [file for file in (*sources.files, *around) if file.path.match(f"*{_WORKBOOK}")]
    sheets = chain(sources.sheets, chain.from_iterable(map(read_sheets, books)))
    if not (sheet := next((sheet for sheet in sheets if sheet.header("signid", "signarabic")), None)):
        if books:
            raise HandspanError(f"{books[0].path.name} is damaged, or lacks the columns SignID and Sign-Arabic.")
        sources.report.notes.append("KARSL-502_Labels.xlsx was not found, so the signs are numbers.")
        return {}
    sources.take_sheets(lambda other: other.file == sheet.file)
    labels: dict[int, str] = {}
    for _, row in sheet.records("signid", "signarabic"):
        label = row[f"sign{sources.options.language}"] or row["signarabic"]
        if label and (sign := as_number(row["signid"])) is not None:
            # Different signs may share a name, and must stay different classes.
            is_taken = label.casefold() in map(str.casefold, labels.values())
            labels[int(sign)] = f"{label} ({int(sign):04})" if is_taken else label
    return labels
