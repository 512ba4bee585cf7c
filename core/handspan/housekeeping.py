"""Erasing, renaming and deleting, with all that the rest of the workspace keeps about a dataset."""

import shutil
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from handspan import workspace
from handspan.datasets import Dataset, dataset_names
from handspan.datasets.erasure import erase_samples
from handspan.datasets.former_names import add_former_name, former_names, once_called
from handspan.datasets.writer import writable_folder, write_lock
from handspan.errors import HandspanError
from handspan.labels import identity, tidy
from handspan.models.catalog import EXAMPLES, REFERENCES
from handspan.models.config import CONFIG, RESULT, WEIGHTS, RunConfig, read_config
from handspan.models.privacy import without_signers
from handspan.processes import is_owned
from handspan.scratch import scratch_folder
from handspan.storage import move_over, read_json, write_json


@dataclass(frozen=True)
class Erased:
    samples: int
    models: list[str]  # published ones that learnt from them, and keep what they learnt

    def __str__(self) -> str:
        done = f"Erased {self.samples:,} sample{'s' * (self.samples != 1)} for good."
        return done + bool(self.models) * f" Train again to replace what learnt from them: {', '.join(self.models)}."


def own_folder(name: str) -> Path:
    """Of a dataset in the workspace, which may be too damaged to open."""
    folder = writable_folder(name)
    if folder.name not in dataset_names():
        raise HandspanError(f"There is no dataset called {name!r}; there are: {', '.join(dataset_names())}.")
    return folder


def ids_where(dataset: Dataset, field: str, name: str) -> set[int]:
    """The samples with that signer or label, deleted ones too. An exact spelling goes before a like one."""
    samples = [*dataset.samples, *dataset.deleted]
    names = {getattr(sample, field) for sample in samples}
    meant = {tidy(name)} & names or {other for other in names if identity(other) == identity(name)}
    if len(meant) != 1:
        raise HandspanError(f"{dataset.name} has no {field} spelled {name!r}.")
    return {sample.id for sample in samples if getattr(sample, field) in meant}


def erase(dataset: Dataset, ids: Iterable[int]) -> Erased:
    """Remove samples for good. A signer whose last samples they are is no longer named anywhere."""
    ids = set(ids) & {sample.id for sample in (*dataset.samples, *dataset.deleted)}
    if not ids:
        raise HandspanError(f"No sample of {dataset.name} is chosen, so nothing was erased.")
    trained = _trained_on(dataset.folder)
    learners = [folder for folder in trained if folder.parent == workspace.models_folder() and _used(folder, ids)]
    _forget_names(trained, erase_samples(dataset, ids))
    _forget_imports(dataset.folder)
    for folder in learners:
        _renew_references(folder, dataset.folder)
    return Erased(len(ids), [folder.name for folder in learners])


def rename_dataset(name: str, new_name: str) -> str:
    """Its runs still find it. Returns the new name, as it is stored."""
    folder, target = own_folder(name), writable_folder(new_name)
    # Where the disk ignores letter case, a change of case finds the folder itself.
    if target.name == folder.name or (target.exists() and not target.samefile(folder)):
        raise HandspanError(f"There is already a dataset called {target.name}; choose another name.")
    _check_idle(folder)
    add_former_name(folder, folder.name)
    move_over(folder, target)
    return target.name


def delete_dataset(name: str) -> None:
    """For good. Models that were trained on it go on working."""
    folder = own_folder(name)
    _check_idle(folder)
    _forget_names(_trained_on(folder), None)
    _forget_imports(folder)
    with scratch_folder(folder.parent) as scratch:
        move_over(folder, scratch / folder.name)  # at once, so that no half of it is ever listed


def _check_idle(dataset: Path) -> None:
    write_lock(dataset).release()
    if any(map(is_owned, _trained_on(dataset))):
        raise HandspanError(f"A run is training on {dataset.name}; wait for it, or cancel it.")


def _trained_on(dataset: Path) -> list[Path]:
    names, found = {dataset.name, str(dataset.resolve()), *former_names(dataset)}, []
    for folder in workspace.folders_holding(CONFIG, workspace.runs_folder(), workspace.models_folder()):
        with suppress(HandspanError):
            config = read_config(folder)
            if config.dataset in names and not _is_anothers(config, dataset):
                found.append(folder)
    return found


def _is_anothers(config: RunConfig, dataset: Path) -> bool:
    """After a renaming, two datasets may have had the name that it gives."""
    with suppress(HandspanError):
        return bool(once_called(config.dataset)) and not config.open_dataset().folder.samefile(dataset)
    return False


def _used(model: Path, ids: set[int]) -> bool:
    config = read_config(model)
    try:
        return not ids.isdisjoint(config.open_dataset().by_id)
    except HandspanError:  # as after an earlier erasure
        return min(ids) < config.dataset_version["samples"]


def _renew_references(model: Path, dataset: Path) -> None:
    """They are averages that the erased samples were part of, and a lesson needs some in their place."""
    files = [file for file in (model / REFERENCES, model / EXAMPLES) if file.exists()]
    for file in files:
        file.unlink()
    if files:
        from handspan.datasets.references import write_references
        from handspan.models.model import Model
        from handspan.models.references import computed_references

        with suppress(HandspanError):  # as when its family is not installed
            if references := computed_references(Model.load(model), Dataset(dataset)):
                write_references(model / REFERENCES, references)
        (model / WEIGHTS).touch()  # by which a running server knows to load it again


def _forget_names(models: list[Path], names: Container[str] | None) -> None:
    for folder in models:
        with suppress(HandspanError):  # it has no result yet
            result = read_json(folder / RESULT)
            if (anonymous := without_signers(result, names)) != result:
                write_json(folder / RESULT, anonymous)


def _forget_imports(dataset: Path) -> None:
    """The request, report and log of an import name files and signers, and a killed one keeps its uploads."""
    names = {dataset.name, *former_names(dataset)}
    for job in workspace.folders_holding("request.json", workspace.home() / "imports"):
        if tidy(read_json(job / "request.json")["name"]) in map(tidy, names) and not is_owned(job):
            shutil.rmtree(job)
