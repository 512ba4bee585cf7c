"""A dataset, run or model as a zip file. Loading takes only the files that we know by name, and runs nothing."""

import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

from handspan import workspace
from handspan.datasets import Dataset, dataset_names, open_dataset
from handspan.datasets.edit_log import EDITS
from handspan.datasets.erasure import sample_line, shareable_log, shareable_samples
from handspan.datasets.importing.files import check_archive_size, is_clutter
from handspan.datasets.pixels import crops_file
from handspan.datasets.store import FRAMES, INFO, SAMPLES
from handspan.datasets.writer import writable_folder
from handspan.errors import HandspanError
from handspan.models.catalog import MODEL_FILES, find_model
from handspan.models.config import CONFIG, RESULT, WEIGHTS, read_config
from handspan.models.privacy import shareable_records
from handspan.processes import owner_lock
from handspan.scratch import new_file, scratch_folder
from handspan.storage import FORMAT, move_over, read_json
from handspan.training.runs import read_run

STUDY_RESULTS, _RUN_MARK = "study-results.json", "run"
_KNOWN = re.compile(
    "|".join([*map(re.escape, (INFO, SAMPLES, FRAMES, EDITS, _RUN_MARK, *MODEL_FILES)), r"pixels/[0-9a-f]+\.jpg"])
)


def find_folder(name: str) -> Path:
    return open_dataset(name).folder if name in dataset_names() or (Path(name) / INFO).exists() else find_model(name)


def pack(folder: Path, out: Path | BinaryIO) -> None:
    """With nothing that was deleted, no path of this machine and, for a run or model, no signer's name."""
    with (
        new_file(out) if isinstance(out, Path) else nullcontext(out) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, chunks in _dataset_files(folder) if (folder / INFO).exists() else _model_files(folder):
            with archive.open(f"{folder.name}/{name}", "w", force_zip64=True) as member:
                member.writelines(chunks)


def _dataset_files(folder: Path) -> Iterator[tuple[str, Iterable[bytes]]]:
    dataset = Dataset(folder)

    def frames() -> Iterator[bytes]:
        with (folder / FRAMES).open("rb") as file:
            for offset, length in map(dataset.byte_range, dataset.samples):
                file.seek(offset)
                if len(content := file.read(length)) < length:
                    raise HandspanError(f"{folder / FRAMES} is cut short.")
                yield content

    yield INFO, [_json(read_json(folder / INFO))]
    yield SAMPLES, map(sample_line, shareable_samples(dataset))
    yield FRAMES, frames()
    if dataset.log.edits:
        yield EDITS, [_json(asdict(shareable_log(dataset.log)))]
    for file in dict.fromkeys(crops_file(folder, sample.key) for sample in dataset.samples):
        if file.exists():
            yield file.relative_to(folder).as_posix(), [file.read_bytes()]


def _model_files(folder: Path) -> Iterator[tuple[str, Iterable[bytes]]]:
    records = shareable_records(folder)
    for name in MODEL_FILES:
        if (folder / name).exists():
            yield name, [_json(records[name]) if name in records else (folder / name).read_bytes()]
    if folder.parent == workspace.runs_folder():
        yield _RUN_MARK, []


def _json(content: dict[str, Any]) -> bytes:
    return json.dumps({"format": FORMAT, **content}, ensure_ascii=False).encode()


def _without_paths(samples: bytes) -> bytes:
    """Where the videos were says nothing on another machine, and must not be followed there."""
    rows = (json.loads(line) for line in samples.splitlines(keepends=True) if line.endswith(b"\n"))
    return "".join(json.dumps({k: v for k, v in row.items() if k != "media"}) + "\n" for row in rows).encode()


def unpack(file: Path, name: str | None = None) -> Path:
    """Returns the new folder in the workspace. Nothing that is already there is replaced, but for a queued run."""
    try:
        with zipfile.ZipFile(file) as archive:
            is_study = any(member.rpartition("/")[2] == STUDY_RESULTS for member in archive.namelist())
        if not is_study:
            return unpack_folder(file, name)
        from handspan.sharing.study_archives import unpack_study  # it loads torch

        return unpack_study(file, name)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, KeyError, TypeError) as error:
        raise HandspanError(f"{file.name} is damaged, or is not an archive that Handspan made.") from error


def unpack_folder(file: Path, name: str | None) -> Path:
    with scratch_folder(workspace.home()) as scratch:
        staged = scratch / "content"
        own_name = _extract(file, staged)
        target = _place(staged, workspace.checked_name(name or own_name), own_name)
        if target.parent == workspace.runs_folder() and _is_waiting_for(target, staged):
            with owner_lock(target):
                # The result last: it is what makes the run finished.
                for part in sorted(staged.iterdir(), key=lambda part: part.name == RESULT):
                    if part.name != CONFIG:
                        move_over(part, target / part.name)
            return target
        if target.exists():
            raise HandspanError(f"{target.name} is already in the workspace; load it under another name.")
        target.parent.mkdir(exist_ok=True)
        move_over(staged, target)
    return target


def _is_waiting_for(folder: Path, finished: Path) -> bool:
    """Whether this is the same run, not yet trained, and nothing is training it."""
    if read_run(folder).state not in ("queued", "cancelled", "interrupted", "crashed"):
        return False
    return shareable_records(folder)[CONFIG] == shareable_records(finished)[CONFIG]


def _extract(file: Path, staged: Path) -> str:
    with zipfile.ZipFile(file) as archive:
        check_archive_size(file, archive.infolist())
        members = [m for m in archive.infolist() if not any(map(is_clutter, m.filename.split("/")))]
        markers = [m.filename for m in members if m.filename.rpartition("/")[2] in (INFO, WEIGHTS)]
        if len(markers) != 1:
            raise HandspanError(f"{file.name} does not hold one Handspan dataset or model; for pictures, use import.")
        prefix = markers[0][: markers[0].rfind("/") + 1]
        for member in members:
            if _KNOWN.fullmatch(inside := member.filename.removeprefix(prefix)):
                (staged / inside).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, (staged / inside).open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    return Path(prefix).name or file.stem


def _place(staged: Path, name: str, own_name: str) -> Path:
    """Where it belongs, once it is known to open."""
    if (staged / INFO).exists():
        (staged / SAMPLES).write_bytes(_without_paths((staged / SAMPLES).read_bytes()))
        dataset = Dataset(staged)
        if any("media" in change for edit in dataset.log.edits for change in edit):
            raise ValueError
        for sample in dataset.samples[-1:]:
            dataset.landmarks(sample)
        return writable_folder(name)
    from handspan.models.model import Model
    from handspan.models.publishing import free_place

    Model.load(staged)
    # Format 1 had no mark, and a run was known by its name.
    is_run = (staged / _RUN_MARK).exists() or read_config(staged).is_run_name(own_name)
    (staged / _RUN_MARK).unlink(missing_ok=True)
    model = free_place(name)  # a model of that name would also hide a run
    return workspace.runs_folder() / name if is_run else model
