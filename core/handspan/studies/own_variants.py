"""The variants that a user made in the dashboard, kept in the workspace."""

from pathlib import Path

from filelock import FileLock

from handspan import workspace
from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.networks import completed, presets
from handspan.storage import read_json, write_json
from handspan.studies.definitions import Plan, Row, compared_with_first


def _file() -> Path:
    return workspace.studies_folder() / "variants.json"


def own_variants() -> dict[str, Row]:
    return read_json(_file()).get("variants", {}) if _file().exists() else {}


def save_variant(row: Row) -> str:
    """Returns its name."""
    row = row | {"name": (name := checked_label(row["name"]))}
    if name.lower() in presets():
        raise HandspanError(f"{name} is a preset; give your variant another name.")
    for recipe in compared_with_first(name, [row], Plan()).variants:
        completed(recipe)
    with _lock():
        if own_variants().get(name, row) != row:
            raise HandspanError(f"You already have a variant called {name}; choose another name, or forget that one.")
        write_json(_file(), {"variants": own_variants() | {name: row}})
    return name


def forget_variant(name: str) -> None:
    with _lock():
        write_json(_file(), {"variants": {other: row for other, row in own_variants().items() if other != name}})


def _lock() -> FileLock:
    _file().parent.mkdir(parents=True, exist_ok=True)
    return FileLock(_file().with_suffix(".lock"))
