"""Removing every trace of samples: from a dataset's own files, or from a copy of it that is to be shared."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from pathlib import PurePosixPath, PureWindowsPath

from handspan.datasets.edit_log import EDITS, Change, EditLog, deletes
from handspan.datasets.edits import log_lock
from handspan.datasets.pixels import crops_file
from handspan.datasets.store import FRAMES, SAMPLES, Dataset, Sample, read_samples, stored_rows
from handspan.datasets.writer import write_lock
from handspan.scratch import scratch_folder
from handspan.storage import move_over

_DEFAULTS = {field.name: field.default for field in fields(Sample) if field.name != "id"}


def sample_line(sample: Sample) -> bytes:
    row = {name: getattr(sample, name) for name, default in _DEFAULTS.items() if getattr(sample, name) != default}
    return json.dumps(row, separators=(",", ":")).encode() + b"\n"


def erase_samples(dataset: Dataset, ids: Iterable[int]) -> set[str]:
    """Overwrite them, whether or not they were deleted before. Returns the signers' names that left with them."""
    folder, ids = dataset.folder, set(ids)
    with log_lock(dataset), scratch_folder(folder) as scratch:
        lock = write_lock(folder)
        try:
            dataset, stored = Dataset(folder), list(read_samples(folder))
            remaining = {sample.id: sample for sample in (*dataset.samples, *dataset.deleted) if sample.id not in ids}
            gone = _signers_ever(dataset.log, stored, ids) - {sample.signer for sample in remaining.values()}
            hide = _hiding(gone)
            with (scratch / SAMPLES).open("wb") as lines:
                for sample in stored:
                    if sample.id not in remaining:
                        # Its key stays, so that repeating an import does not bring it back.
                        sample = Sample(0, "", sample.key, sample.start, sample.frames, kept=sample.kept, erased=True)
                    elif sample.signer in gone:
                        sample = replace(sample, signer=remaining[sample.id].signer)
                    lines.write(sample_line(hide(sample)))
                lines.flush()
                os.fsync(lines.fileno())
            _log_without(dataset.log, ids, gone).write(scratch)
            # The lists change last: if this is cut short, the samples are still listed, and can be erased again.
            _wipe(dataset, [sample for sample in stored if sample.id in ids], {s.key for s in remaining.values()})
            move_over(scratch / SAMPLES, folder / SAMPLES)
            move_over(scratch / EDITS, folder / EDITS)
        finally:
            lock.release()
    return gone


def _wipe(dataset: Dataset, samples: list[Sample], keys_in_use: set[str]) -> None:
    with (dataset.folder / FRAMES).open("r+b") as frames:
        for sample in samples:
            offset, length = dataset.byte_range(sample)
            frames.seek(offset)
            frames.write(bytes(length))
            if sample.key not in keys_in_use:
                crops_file(dataset.folder, sample.key).unlink(missing_ok=True)
        frames.flush()
        os.fsync(frames.fileno())


def _signers_ever(log: EditLog, stored: list[Sample], ids: set[int]) -> set[str]:
    """Every name that these samples have gone under."""
    changes = [change for edit in log.edits for change in edit if not ids.isdisjoint(change["ids"])]
    return ({s.signer for s in stored if s.id in ids} | {change.get("signer", "") for change in changes}) - {""}


def _hiding(names: set[str]) -> Callable[[Sample], Sample]:
    """Other samples may mention the names too, as when they came from a folder called after someone."""
    if not names:
        return lambda sample: sample
    mentions = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, names))})(?![^\W_])", re.IGNORECASE).search

    def hide(sample: Sample) -> Sample:
        if mentions(sample.take):
            sample = replace(sample, take=hashlib.sha256(sample.take.encode()).hexdigest()[:12])
        return replace(sample, source="") if mentions(sample.source) else sample

    return hide


def _log_without(log: EditLog, ids: set[int], names: set[str]) -> EditLog:
    def parts(change: Change) -> Iterator[Change]:
        values = {field: value for field, value in change.items() if field != "signer" or value not in names}
        if (others := [id for id in change["ids"] if id not in ids]) and len(values) > 1:
            yield values | {"ids": others}
        if deletes(change) and (erased := [id for id in change["ids"] if id in ids]):
            # A run from after the deletion never used them, and can still find its version.
            yield {"ids": erased, "label": None, "erased": True}

    edits = [[part for change in edit for part in parts(change)] for edit in log.edits]

    def with_effect(numbers: list[int]) -> list[int]:
        return [number for number in numbers if any("erased" not in change for change in edits[number])]

    return EditLog(edits, with_effect(log.applied), with_effect(log.undone))


def shareable_samples(dataset: Dataset) -> Iterator[Sample]:
    """The list for a copy that holds only the present samples' frames, in order. It has no history and no path.

    An empty line stands in for each of the others, so that ids, and with them runs, still fit the copy.
    """
    stored = list(read_samples(dataset.folder))[: dataset.version["samples"]]
    hide = _hiding(_signers_ever(dataset.log, stored, {sample.id for sample in stored}) - set(dataset.signers))
    start = 0
    for id in range(len(stored)):
        if sample := dataset.by_id.get(id):
            is_path = PurePosixPath(sample.source).is_absolute() or PureWindowsPath(sample.source).is_absolute()
            source = PureWindowsPath(sample.source).name if is_path else sample.source
            yield hide(replace(sample, start=start, source=source, media=None))
            start += stored_rows(dataset.kind, sample)
        else:
            yield Sample(id, "", "", 0, 0, erased=True)


def shareable_log(log: EditLog) -> EditLog:
    """Nothing in it can be undone. It keeps only which ids were deleted when, which runs refer to."""
    return EditLog(
        [[{"ids": change["ids"], "label": None} for change in edit if deletes(change)] for edit in log.edits]
    )
