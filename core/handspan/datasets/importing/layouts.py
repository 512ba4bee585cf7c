"""Deciding what a source is. Every file ends up in an entry, as an index, or skipped with a reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from handspan.datasets.importing import indexes, naming
from handspan.datasets.importing.entries import MEDIA, Entry, Skipped, part_named
from handspan.datasets.importing.files import File, is_archive, list_files
from handspan.datasets.importing.landmark_tables import is_landmark_table, names_files, read_landmark_table
from handspan.datasets.importing.sheets import SHEETS, first_rows
from handspan.datasets.importing.taught import read_taught
from handspan.errors import HandspanError


@dataclass(frozen=True)
class Hints:
    """What the files cannot say for themselves."""

    language: str = "arabic"  # which of KArSL's labels
    aspect: float = 1


def read_source(source: Path, hints: Hints) -> Iterator[Entry | Skipped]:
    files = list_files(source)
    unused = dict.fromkeys(files)
    media = [file for file in files if file.suffix in MEDIA]
    finder = cache(lambda: _media_finder(source, media))
    karsl_labels: dict[int, str] = {}
    is_indexed = False
    for file in files:
        try:
            rows = first_rows(file) if file.suffix in SHEETS else []
            found: Iterator[Entry | Skipped] | Sequence[Entry | Skipped] | None = None
            if is_landmark_table(rows):
                found = _by_table(file, read_landmark_table(file, files, hints.aspect))
                for names in names_files(file, files):
                    unused.pop(names, None)
            elif workbook := naming.karsl_header(rows):
                karsl_labels, found = naming.karsl_labels(file, workbook, hints.language), []
            elif header := indexes.metadata_header(rows):
                found, is_indexed = indexes.read_metadata(file, header, finder()), True
            elif _is_karsl_workbook(file):
                raise HandspanError("The workbook needs the columns SignID and Sign-Arabic.")
            elif file.suffix == ".json":
                found = read_taught(file) or indexes.read_wlasl(file, finder())
            elif file.suffix == ".zip" and not file.zipped:
                found = read_source(Path(file.root, file.inside), hints) if not media else None  # a folder of downloads
            if found is not None:
                unused.pop(file, None)
                for entry in found:
                    for listed in entry.files if isinstance(entry, Entry) else ():
                        is_indexed |= unused.pop(listed, False) is None
                    yield entry
        except HandspanError as error:
            unused.pop(file, None)
            if _is_metadata(file) or _is_karsl_workbook(file):
                raise HandspanError(f"{file}: {error}") from error  # guessing the labels would be worse
            yield Skipped(str(file), str(error))
    media = [file for file in media if file in unused]
    if is_indexed:
        yield from (Skipped(str(file), "The file is not listed in the index.") for file in media)
    elif media:
        _refuse_unread_metadata(unused)
        yield from _by_name(media, karsl_labels or _karsl_labels_above(source, media, hints))
    for file in unused:
        if file.suffix not in MEDIA:
            yield Skipped(str(file), "This is not a picture, a video or a table of landmarks or files.")


def _media_finder(source: Path, media: list[File]) -> indexes.MediaFinder:
    if not source.is_dir() and not is_archive(source):  # an index given on its own lists files that lie around it
        media = [file for file in list_files(source.parent) if file.suffix in MEDIA]
    return indexes.MediaFinder(media)


def _is_metadata(file: File) -> bool:
    return file.path.stem.lower() == "metadata"


def _is_karsl_workbook(file: File) -> bool:
    return file.suffix == ".xlsx" and "karsl" in file.path.stem.lower()


def _refuse_unread_metadata(unused: dict[File, None]) -> None:
    for file in unused:
        if file.suffix in SHEETS and _is_metadata(file):
            raise HandspanError(f"{file} needs a header with a file_name and a label column.")


def _by_table(file: File, found: Iterator[Entry | Skipped]) -> Iterator[Entry | Skipped]:
    """A table that names no signers counts as one, unless it is called train or test."""
    part = part_named(file.path.stem)
    signer = "" if part else file.path.stem
    for entry in found:
        yield (
            replace(entry, signer=entry.signer or signer, part=entry.part or part)
            if isinstance(entry, Entry)
            else entry
        )


def _by_name(media: list[File], karsl_labels: dict[int, str]) -> Iterator[Entry | Skipped]:
    yield from naming.read_karsl([file for file in media if naming.is_karsl(file)], karsl_labels)
    if others := [file for file in media if not naming.is_karsl(file)]:
        yield from naming.read_lsa64(others) or naming.read_class_folders(others)


def _karsl_labels_above(source: Path, media: list[File], hints: Hints) -> dict[int, str]:
    """KArSL comes as a download for each signer, with the workbook beside them."""
    for folder in source.parents[:3] if any(map(naming.is_karsl, media)) else ():
        for path in sorted(folder.glob("[Kk][Aa][Rr][Ss][Ll]*.xlsx")):
            sheet = File(str(folder), path.name)
            if header := naming.karsl_header(first_rows(sheet)):
                return naming.karsl_labels(sheet, header, hints.language)
    return {}
