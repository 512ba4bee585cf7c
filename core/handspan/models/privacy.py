"""A model's records as they may be shared: with no signer's name, and no path of this machine."""

import re
from collections.abc import Container
from pathlib import Path, PureWindowsPath
from typing import Any

from handspan import workspace
from handspan.datasets import Dataset
from handspan.datasets.former_names import alias, once_called
from handspan.datasets.store import INFO
from handspan.labels import identity
from handspan.models.config import CONFIG, RESULT, read_config
from handspan.storage import read_json

_NAME_WORD = re.compile(r"[^\W\d_]{2,}")


def shareable_records(folder: Path) -> dict[str, dict[str, Any]]:
    """The contents of its config and, if it has one, its result, by file name."""
    config = read_config(folder).model_dump(mode="json")
    for table, place in ((config, "dataset"), (config, "family_origin"), (config["recipe"], "init")):
        table[place] = PureWindowsPath(table[place]).name  # either kind of slash divides it
    version = config["dataset_version"]
    # Format 1 spelled its edits out. One that gave a label which is no longer in use was overridden by a later one.
    version["edits"] = [
        edit for edit in version["edits"] if isinstance(edit, int) or edit["label"] in (None, *config["labels"])
    ]
    result = {RESULT: without_signers(read_json(folder / RESULT))} if (folder / RESULT).exists() else {}
    return {CONFIG: config, **result}


def public_dataset_name(name: str) -> str:
    """People often call a dataset after whoever recorded it."""
    for folder in (workspace.datasets_folder() / name, *once_called(name)):
        if (folder / INFO).exists():
            words = {word for signer in Dataset(folder).signers for word in _NAME_WORD.findall(identity(signer))}
            if any(word in identity(Path(name).name) for word in words):
                return alias(folder) if folder.parent == workspace.datasets_folder() else "unnamed"
    return PureWindowsPath(name).name


def without_signers(scores: Any, names: Container[str] | None = None) -> Any:
    """With numbers for those signers, or for all, wherever there is a score for each."""
    if isinstance(scores, list):
        return [without_signers(item, names) for item in scores]
    if not isinstance(scores, dict):
        return scores
    return {
        key: _numbered(value, names) if key == "per_signer" else without_signers(value, names)
        for key, value in scores.items()
    }


def _numbered(per_signer: dict[str, Any], names: Container[str] | None) -> dict[str, Any]:
    kept = {name: score for name, score in per_signer.items() if names is not None and name not in names}
    free = (name for number in range(1, len(per_signer) + 1) if (name := f"person {number}") not in kept)
    # In order of their scores: the alphabet's would tell who is who.
    hidden = sorted((score for name, score in per_signer.items() if name not in kept), key=lambda s: -s["accuracy"])
    return kept | dict(zip(free, hidden, strict=False))
