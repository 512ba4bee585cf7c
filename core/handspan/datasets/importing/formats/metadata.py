"""A table that lists pictures or clips with their labels, as Hugging Face's metadata.csv does."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import MEDIA, PICTURES, File, list_files
from handspan.datasets.importing.layouts import named_parts, part_named
from handspan.datasets.importing.sheets import SAMPLE_FIELDS, Sheet
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError
from handspan.labels import identity


def read(sources: Sources) -> Iterator[Entry]:
    return (entry for entry, _ in listed(sources.take_sheets(lambda sheet: sheet.header("file", "label")), sources))


def listed(indexes: list[Sheet], sources: Sources) -> Iterator[tuple[Entry, dict[str, str]]]:
    """What these list, each with its row. The files among them that they do not list are skipped."""
    finder, used = _Finder([index.file for index in indexes], sources), set[File]()
    parts = named_parts({index.file.path.parent.name for index in indexes}), named_parts({i.name for i in indexes})
    for index in indexes:
        own_part = parts[0][index.file.path.parent.name] or parts[1][index.name]  # there may be an index for each
        try:
            for number, row in index.records("file", "label"):
                with sources.report.skipping(f"{index}, row {number}"):
                    if row["problem"]:
                        raise HandspanError(row["problem"])
                    files, are_frames = finder.find(row["file"], index.file)
                    used.update(files)
                    fields: dict[str, Any] = {name: row[name] for name in SAMPLE_FIELDS}
                    entry = Entry(str(files[0]), files=files, is_frame_folder=are_frames, is_listed=True, **fields)
                    entry.part = part_named(entry.part) or own_part
                    entry.is_spelled = bool(row["phrase"]) and row["phrase"] == row["label"]
                    yield entry, row
        except HandspanError as error:
            raise HandspanError(f"{index}: {error}") from error  # the folders' names would be wrong labels
    roots = {file.root for file in (*used, *(index.file for index in indexes))}
    for file in sources.take_media(lambda file: file.root in roots):
        if file not in used:
            sources.report.skip(file, "The file is not listed in the index.")


def _steps(path: object) -> tuple[str, ...]:
    return tuple(map(identity, posixpath.normpath(str(path).replace("\\", "/")).split("/")))


class _Finder:
    """Finds the file, or folder of frames, that an index means: by the end of its path, with or without extension."""

    def __init__(self, indexes: list[File], sources: Sources) -> None:
        # An index given on its own lists files that lie around it.
        alone = {index.root for index in indexes if Path(index.root, index.inside) in sources.paths}
        around = [file for root in sorted(alone) for file in list_files(Path(root)) if file.suffix in MEDIA]
        self._ends: dict[tuple[bool, tuple[str, ...]], list[File]] = defaultdict(list)
        for file in dict.fromkeys([*sources.media, *around] if indexes else []):
            *folders, name = file.root_name.lower(), *_steps(file.path)
            ways = {(False, (*folders, name)), (False, (*folders, identity(file.path.stem)))}
            for is_folder, steps in ways | ({(True, (*folders,))} if file.suffix in PICTURES else set()):
                for start in range(len(steps)):
                    self._ends[is_folder, steps[start:]].append(file)

    def find(self, name: str, index: File) -> tuple[tuple[File, ...], bool]:
        given, above = _steps(name), index.path.parts[:-1]
        wanted = (index.root_name.lower(), *_steps("/".join([*above, name])))
        for is_folder, end in ((is_folder, wanted[n:]) for is_folder in (False, True) for n in range(len(wanted))):
            # A folder that disagrees is another file's; only what lies above the index may differ.
            depth = len(above) + len(end) + is_folder
            files = self._ends.get((is_folder, end), [])
            if name and (files := [file for file in files if len(end) >= len(given) or len(file.path.parts) <= depth]):
                files = [file for file in files if file.root == index.root] or files
                files = [file for file in files if name.endswith(file.path.name)] or files
                if len({file.path.parent if is_folder else file for file in files}) > 1:
                    raise HandspanError(f"Several files match {name!r}; give its folder and extension too.")
                return tuple(files), is_folder
        raise HandspanError(f"{name!r} is listed but not there." if name else "The row names no file.")
