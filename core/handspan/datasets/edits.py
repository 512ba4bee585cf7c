"""Correcting and deleting samples. Each call is one edit, which can be undone; `erasure` is what cannot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from handspan.datasets.edit_log import EditLog
from handspan.datasets.store import Dataset
from handspan.datasets.writer import writable_folder
from handspan.errors import HandspanError
from handspan.labels import checked_label, identity, tidy


def log_lock(dataset: Dataset) -> FileLock:
    """Not the writer's lock, so that an import holds up no edit."""
    if dataset.is_bundled:
        writable_folder(dataset.name)
    if not dataset.folder.is_dir():
        raise HandspanError(f"The dataset {dataset.name} has been renamed or deleted.")
    return FileLock(dataset.folder / "edits.lock")


@contextmanager
def _changing_log(dataset: Dataset) -> Iterator[EditLog]:
    """The log as it is now, saved afterwards."""
    with log_lock(dataset):
        log = EditLog.read(dataset.folder)
        yield log
        log.write(dataset.folder)


def correct(dataset: Dataset, corrections: Mapping[int, Mapping[str, Any]]) -> int:
    """Give the fields of samples, by id, new values. Returns the edit's number."""
    alike: dict[tuple[tuple[str, Any], ...], list[int]] = defaultdict(list)
    for id, values in sorted(corrections.items()):
        alike[tuple(values.items())].append(id)
    if not alike:
        raise HandspanError("No sample is chosen.")
    with _changing_log(dataset) as log:
        log.applied.append(len(log.edits))
        log.edits.append([{"ids": ids, **dict(values)} for values, ids in alike.items()])
        log.undone.clear()
    return log.applied[-1]


def relabel(dataset: Dataset, ids: Iterable[int], label: str) -> int:
    return _rename(dataset, set(ids), "label", checked_label(label))


def reassign(dataset: Dataset, ids: Iterable[int], signer: str) -> int:
    return _rename(dataset, set(ids), "signer", tidy(signer))


def _rename(dataset: Dataset, ids: set[int], field: str, name: str) -> int:
    """A name that other samples have already keeps their spelling."""
    others = {getattr(sample, field) for sample in dataset.samples if sample.id not in ids}
    if name not in others:
        name = next((other for other in sorted(others) if identity(other) == identity(name)), name)
    return correct(dataset, {id: {field: name} for id in ids})


def delete(dataset: Dataset, ids: Iterable[int]) -> int:
    return correct(dataset, {id: {"label": None} for id in ids})


def undo(dataset: Dataset, number: int) -> None:
    """Take back the edit `number`, which must be the latest: a repeated request then undoes no other."""
    with _changing_log(dataset) as log:
        _move(number, log.applied, log.undone, "undone")


def redo(dataset: Dataset, number: int) -> None:
    with _changing_log(dataset) as log:
        _move(number, log.undone, log.applied, "redone")


def _move(number: int, source: list[int], target: list[int], done: str) -> None:
    if source[-1:] != [number]:
        raise HandspanError(f"The dataset has been edited since, perhaps in another tab, so nothing was {done}.")
    target.append(source.pop())
