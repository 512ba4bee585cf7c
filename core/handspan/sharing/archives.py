"""A dataset, run or model as a zip file. Loading takes only the files that we know by name, and runs nothing."""

import json
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from handspan import workspace
from handspan.datasets import Dataset, dataset_names, open_dataset
from handspan.datasets.edit_log import EDITS
from handspan.datasets.importing.files import check_archive_size, is_clutter
from handspan.datasets.store import FRAMES, INFO, SAMPLES
from handspan.datasets.writer import writable_folder
from handspan.errors import HandspanError
from handspan.models.catalog import MODEL_FILES, find_model
from handspan.models.config import WEIGHTS, read_config

_KNOWN = re.compile("|".join([*map(re.escape, (INFO, SAMPLES, FRAMES, EDITS, *MODEL_FILES)), r"pixels/[0-9a-f]+\.jpg"]))


def find_folder(name: str) -> Path:
    return open_dataset(name).folder if name in dataset_names() or (Path(name) / INFO).exists() else find_model(name)


def pack(folder: Path, out: Path | BinaryIO) -> None:
    # The list of samples goes first: if the dataset grows meanwhile, the frames then only have spare rows.
    files = sorted(folder.rglob("*"), key=lambda file: file.name != SAMPLES)
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for file in files:
            if _KNOWN.fullmatch(inside := file.relative_to(folder).as_posix()):
                if inside == SAMPLES:
                    archive.writestr(f"{folder.name}/{inside}", _without_paths(file.read_bytes()))
                else:
                    archive.write(file, f"{folder.name}/{inside}")


def _without_paths(samples: bytes) -> bytes:
    """Where the videos were says nothing on another machine, and must not be followed there."""
    rows = (json.loads(line) for line in samples.splitlines(keepends=True) if line.endswith(b"\n"))
    return "".join(json.dumps({k: v for k, v in row.items() if k != "media"}) + "\n" for row in rows).encode()


def unpack(file: Path, name: str | None = None) -> Path:
    """Returns the new folder in the workspace. Nothing that is already there is replaced."""
    workspace.home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=workspace.home(), prefix=".unpacking-") as scratch:
        staged = Path(scratch, "content")
        try:
            own_name = _extract(file, staged)
            target = _place(staged, workspace.checked_name(name or own_name), is_renamed=bool(name))
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, KeyError, TypeError) as error:
            raise HandspanError(f"{file.name} is damaged, or is not an archive that Handspan made.") from error
        if target.exists():
            raise HandspanError(f"{target.name} is already in the workspace; load it under another name.")
        target.parent.mkdir(exist_ok=True)
        staged.rename(target)
    return target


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


def _place(staged: Path, name: str, is_renamed: bool) -> Path:
    """Where it belongs, once it is known to open."""
    if (staged / INFO).exists():
        (staged / SAMPLES).write_bytes(_without_paths((staged / SAMPLES).read_bytes()))
        dataset = Dataset(staged)
        for sample in dataset.samples[-1:]:
            dataset.landmarks(sample)
        return writable_folder(name)
    from handspan.models.model import Model
    from handspan.models.publishing import free_place

    Model.load(staged)
    is_run = read_config(staged).name == name and not is_renamed
    return workspace.runs_folder() / name if is_run else free_place(name)
