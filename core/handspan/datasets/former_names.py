"""What a dataset was called before. A run's record never changes, so it knows its dataset by the name of that time."""

import secrets
from pathlib import Path
from typing import Any

from handspan import workspace
from handspan.datasets.store import Dataset, open_dataset
from handspan.errors import HandspanError
from handspan.storage import read_json, write_json

_FILE = "former-names.json"
_ALIAS = "unnamed-"


def former_names(folder: Path) -> list[str]:
    return read_json(folder / _FILE)["names"] if (folder / _FILE).exists() else []


def add_former_name(folder: Path, name: str) -> None:
    write_json(folder / _FILE, {"names": [*former_names(folder), name]})


def alias(folder: Path) -> str:
    """A name that tells nothing, and by which this workspace still finds the dataset."""
    name = next((name for name in former_names(folder) if name.startswith(_ALIAS)), None)
    if name is None:
        add_former_name(folder, name := _ALIAS + secrets.token_hex(4))
    return name


def once_called(name: str) -> list[Path]:
    folders = workspace.folders_holding(_FILE, workspace.datasets_folder())
    return [folder for folder in folders if name in former_names(folder)]


def find_version(name: str, version: dict[str, Any], fingerprint: str) -> Dataset:
    """The dataset that had this name and this content, as it was then."""
    problem = HandspanError(f"The dataset {Path(name).name} has been replaced since this run was planned.")
    places: list[str | Path] = [name, *once_called(name)]
    for place in places:
        try:
            if (dataset := open_dataset(place, version)).fingerprint == fingerprint:
                return dataset
        except HandspanError as error:
            problem = error
    raise problem
