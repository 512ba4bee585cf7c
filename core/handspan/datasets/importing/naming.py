"""Layouts in which the names of files and folders say what each sample is."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from handspan.datasets.importing.entries import PICTURES, Entry, Skipped, part_named
from handspan.datasets.importing.files import File
from handspan.datasets.importing.sheets import Row, as_number, cell_at, plain, read_rows

# Chapter, signer, sign, then the time of recording.
_KARSL = re.compile(r"\d\d_(\d\d)_(\d{4})_\(.*?\)")
_LSA64 = re.compile(r"(\d{3})_(\d{3})_\d{3}(_\w+)?")


def _folders(file: File) -> list[str]:
    """From the source itself down to the file."""
    root = Path(file.root)
    return [root.stem if file.zipped else root.name, *file.path.parts[:-1]]


def _part(folders: Sequence[str]) -> str:
    return next((part for folder in reversed(folders) if (part := part_named(folder))), "")


def is_karsl(file: File) -> bool:
    return bool(_KARSL.match(file.path.name) or _KARSL.match(file.path.parent.name))


def karsl_header(rows: Sequence[Row]) -> tuple[int, list[str]] | None:
    headers = ((number, [plain(cell) for cell in cells]) for number, cells in rows)
    return next(((number, names) for number, names in headers if {"signid", "signarabic"} <= set(names)), None)


def karsl_labels(sheet: File, header: tuple[int, list[str]], language: str) -> dict[int, str]:
    header_row, names = header
    column = names.index(f"sign{language}" if f"sign{language}" in names else "signarabic")
    labels: dict[int, str] = {}
    for number, cells in read_rows(sheet):
        sign = as_number(cell_at(cells, names.index("signid")))
        if number > header_row and sign is not None and (label := cell_at(cells, column)):
            # Different signs may share a name, and must stay different classes.
            is_taken = label.casefold() in map(str.casefold, labels.values())
            labels[int(sign)] = f"{label} ({int(sign):04})" if is_taken else label
    return labels


def read_karsl(files: Sequence[File], labels: dict[int, str]) -> Iterator[Entry]:
    clips: dict[object, list[File]] = defaultdict(list)
    for file in files:
        recording = _KARSL.match(file.path.name)
        clips[(file.path.parent, recording and recording[0]) if file.suffix in PICTURES else file].append(file)
    for clip in clips.values():
        name = _KARSL.match(clip[0].path.name) or _KARSL.match(clip[0].path.parent.name)
        assert name
        yield Entry(
            str(clip[0]),
            labels.get(int(name[2]), name[2]),
            tuple(clip),
            signer=name[1],
            part=_part(_folders(clip[0])),
            is_frame_folder=clip[0].suffix in PICTURES,
        )


def read_lsa64(files: Sequence[File]) -> list[Entry] | None:
    """None unless every file is named CLASS_SIGNER_REPETITION, and no class folders name the signs instead."""
    names = [(file, name) for file in files if (name := _LSA64.fullmatch(file.path.stem))]
    folders = {file.path.parent for file in files}
    one_class_each = len({(file.path.parent, name[1]) for file, name in names}) == len(folders) > 1
    if len(names) < len(files) or one_class_each or any(file.suffix in PICTURES for file in files):
        return None
    return [Entry(str(file), name[1], (file,), signer=name[2]) for file, name in names]


def read_class_folders(files: Sequence[File]) -> Iterator[Entry | Skipped]:
    """LABEL/file or SIGNER/LABEL/file, with folders such as train and test at any level above."""
    paths = {file: _folders(file) for file in files}
    parents = {tuple(folders[:depth]) for folders in paths.values() for depth in range(1, len(folders))}
    holders_of_parts = {parent[:-1] for parent in parents if part_named(parent[-1])}
    for file, (*above, label) in paths.items():
        # Neither a folder of class folders nor the unlabelled test folder beside one is a class.
        if (*above, label) in parents or (part_named(label) and tuple(above) in holders_of_parts):
            yield Skipped(str(file), "The file is not in a class folder.")
        else:
            signer = next((folder for folder in reversed(above) if not part_named(folder)), "")
            yield Entry(str(file), label, (file,), signer, _part(above))
