"""Files that list the samples: a metadata table, or WLASL's JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from handspan.datasets.importing.entries import PICTURES, Entry, Skipped, part_named
from handspan.datasets.importing.files import File
from handspan.datasets.importing.sheets import Row, cell_at, known_columns, plain, read_rows
from handspan.errors import HandspanError
from handspan.labels import identity


class MediaFinder:
    """Finds the file that an index means, by as much of its path as is given, with or without the extension."""

    def __init__(self, media: Sequence[File]) -> None:
        self._files: dict[str, list[File]] = defaultdict(list)
        self._folders: dict[str, list[File]] = defaultdict(list)
        for file in media:
            for name in {identity(file.path.name), identity(file.path.stem)}:
                self._files[name].append(file)
            if file.suffix in PICTURES:
                self._folders[identity(file.path.parent.name)].append(file)

    def find(self, name: str, index: File) -> tuple[tuple[File, ...], bool]:
        """The file, or a folder's frames; and whether it is a folder."""
        given = PurePosixPath(name.replace("\\", "/"))
        wanted = [identity(part) for part in reversed((index.path.parent / given).parts)]
        is_folder = wanted[0] not in self._files
        candidates = (self._folders if is_folder else self._files).get(wanted[0], [])
        if not candidates:
            raise HandspanError(f"{name!r} is listed but not there.")

        def agreement(file: File) -> int:
            folders = [identity(part) for part in reversed(file.path.parts)][1 + is_folder :]
            return next((i for i, (a, b) in enumerate(zip(folders, wanted[1:], strict=False)) if a != b), 99)

        best = max(map(agreement, candidates))
        found = tuple(file for file in candidates if agreement(file) == best)
        if len({file.path.parent if is_folder else file.path for file in found}) > 1:
            raise HandspanError(f"Several files match {name!r}; give its folder too.")
        if best == 0 and len(given.parts) == 2:
            raise HandspanError(f"{name!r} is listed but not there.")
        return found, is_folder


def metadata_header(rows: Sequence[Row]) -> tuple[int, dict[str, int]] | None:
    for number, cells in rows:
        columns = known_columns(cells)
        if "file" not in columns and "videoid" in (names := [plain(cell) for cell in cells]):
            columns["file"] = names.index("videoid")
        if {"file", "label"} <= columns.keys():
            return number, columns
    return None


def read_metadata(index: File, header: tuple[int, dict[str, int]], media: MediaFinder) -> Iterator[Entry | Skipped]:
    header_row, columns = header
    # Hugging Face keeps one index in each part's folder.
    own_part = part_named(index.path.parent.name)
    for number, cells in read_rows(index):
        if number <= header_row:
            continue
        name, label, signer, part, take = (
            cell_at(cells, columns.get(role)) for role in ("file", "label", "signer", "part", "take")
        )
        try:
            if not name:
                raise HandspanError("The row names no file.")
            files, is_folder = media.find(name, index)
        except HandspanError as error:
            yield Skipped(f"{index}, row {number}", str(error))
        else:
            part = part_named(part) or own_part or part_named(index.path.stem)
            yield Entry(
                str(files[0]),
                label,
                files,
                signer,
                part,
                take,
                is_frame_folder=is_folder,
                sequence=(
                    cell_at(cells, columns.get("sequence"))
                    if files[0].suffix == ".parquet" and files[0].path.stem != cell_at(cells, columns.get("sequence"))
                    else ""
                ),
                variant=cell_at(cells, columns.get("variant")),
                is_spelled=columns.get("phrase") == columns["label"],
            )


def read_wlasl(index: File, media: MediaFinder) -> list[Entry | Skipped] | None:
    """None if the file is some other JSON."""
    found: list[Entry | Skipped] = []
    try:
        with index.open() as file:
            instances = [(word["gloss"], clip) for word in json.load(file) for clip in word["instances"]]
        for gloss, clip in instances:
            try:
                files, _ = media.find(str(clip["video_id"]), index)
            except HandspanError as error:
                found.append(Skipped(f"{index}, {gloss}", str(error)))
                continue
            span = max(0, clip["frame_start"] - 1), None if clip["frame_end"] < 0 else clip["frame_end"]
            signer, part = str(clip["signer_id"]), part_named(clip["split"])
            found.append(Entry(str(files[0]), str(gloss), files, signer, part, span=span))
    except (ValueError, KeyError, TypeError):
        return None
    return found
