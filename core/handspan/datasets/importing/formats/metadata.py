"""A table that lists pictures or clips with their labels, as Hugging Face's metadata.csv does."""

import posixpath
from collections import defaultdict
from pathlib import Path
from typing import Any

from handspan.datasets.importing.entries import Entry, Found, Skipped
from handspan.datasets.importing.files import MEDIA, PICTURES, File, list_files
from handspan.datasets.importing.layouts import part_named
from handspan.datasets.importing.sheets import Sheet, cell_at, cells_of, plain
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError
from handspan.labels import identity


def read(sources: Sources) -> Found:
    return read_indexes([sheet for sheet in sources.sheets if sheet.header("file", "label")], sources)


def read_indexes(sheets: list[Sheet], sources: Sources, has_sequences: bool = False) -> Found:
    finder = MediaFinder([sheet.file for sheet in sheets], sources)
    for sheet in sheets:
        sources.sheets.remove(sheet)
        try:
            yield from _rows(sheet, finder, has_sequences)
        except HandspanError as error:
            raise HandspanError(f"{sheet}: {error}") from error  # the folders' names would be wrong labels
    yield from finder.unlisted()


def _rows(sheet: Sheet, finder: "MediaFinder", has_sequences: bool) -> Found:
    header_row, columns = sheet.header("file", "label") or (0, {})
    header = dict(sheet.head)[header_row]
    own_part = part_named(sheet.file.path.parent.name) or part_named(sheet.name)  # there may be an index for each
    for number, cells in sheet.rows():
        if number <= header_row or cells == header:
            continue
        try:
            if len(cells) > len(header):
                raise HandspanError(f"The row has {len(cells)} cells where the header has {len(header)}.")
            entry = finder.entry(cell_at(cells, columns["file"]), sheet.file, **cells_of(cells, columns))
        except HandspanError as error:
            yield Skipped(f"{sheet}, row {number}", str(error))
            continue
        entry.part, entry.is_spelled = part_named(entry.part) or own_part, plain(header[columns["label"]]) == "phrase"
        if has_sequences:
            entry.sequence = identity(cell_at(cells, columns["sequence"])) or "?"
            entry.source += f", sequence {entry.sequence}"
        yield entry


def _steps(path: object) -> tuple[str, ...]:
    return tuple(map(identity, posixpath.normpath(str(path).replace("\\", "/")).split("/")))


class MediaFinder:
    """Finds the file, or folder of frames, that an index means: by the end of its path, with or without extension."""

    def __init__(self, indexes: list[File], sources: Sources) -> None:
        self._sources, self._roots, self._listed = sources, {index.root for index in indexes}, set[File]()
        # An index given on its own lists files that lie around it.
        alone = {index.root for index in indexes if Path(index.root, index.inside) in sources.paths}
        around = [file for root in sorted(alone) for file in list_files(Path(root)) if file.suffix in MEDIA]
        self._ends: dict[tuple[bool, tuple[str, ...]], list[File]] = defaultdict(list)
        for file in dict.fromkeys([*sources.media, *around] if self._roots else []):
            *folders, name = file.root_name.lower(), *_steps(file.path)
            ways = {(False, (*folders, name)), (False, (*folders, identity(file.path.stem)))}
            for is_folder, steps in ways | ({(True, (*folders,))} if file.suffix in PICTURES else set()):
                for start in range(len(steps)):
                    self._ends[is_folder, steps[start:]].append(file)

    def entry(self, name: str, index: File, **fields: Any) -> Entry:
        given, above = _steps(name), index.path.parts[:-1]
        wanted = (index.root_name.lower(), *_steps("/".join([*above, name])))
        for is_folder, end in ((is_folder, wanted[n:]) for is_folder in (False, True) for n in range(len(wanted))):
            # A folder that disagrees is another file's; only what lies above the index may differ.
            depth = len(above) + len(end) + is_folder
            files = [
                f for f in self._ends.get((is_folder, end), []) if len(end) >= len(given) or len(f.path.parts) <= depth
            ]
            if name and files:
                files = [file for file in files if file.root == index.root] or files
                files = [file for file in files if name.endswith(file.path.name)] or files
                if len({file.path.parent if is_folder else file for file in files}) > 1:
                    raise HandspanError(f"Several files match {name!r}; give its folder and extension too.")
                self._listed.update(files)
                return Entry(str(files[0]), files=tuple(files), is_frame_folder=is_folder, is_listed=True, **fields)
        raise HandspanError(f"{name!r} is listed but not there." if name else "The row names no file.")

    def unlisted(self) -> Found:
        roots = self._roots | {file.root for file in self._listed}
        covered = self._sources.take_media(lambda file: file.root in roots)
        return [Skipped(str(f), "The file is not listed in the index.") for f in covered if f not in self._listed]
