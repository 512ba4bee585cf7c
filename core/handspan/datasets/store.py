"""Reading a dataset folder.

`frames.f32` holds every frame and `samples.jsonl` says which belong to which sample. Both only ever grow, and a
sample exists once its line is whole. Correcting and deleting are entries in `edits.json`, so they can be undone.
An erased sample leaves a bare line, which keeps the others' ids.

The file is counted in rows of one whole frame. A clip leaves out the points that it never has, so its frames are
narrower than a row, and zeros fill its last one.
"""

import hashlib
import json
import mmap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from handspan import workspace
from handspan.datasets.edit_log import EditLog, deletes
from handspan.errors import HandspanError
from handspan.labels import natural_order
from handspan.landmarks.points import CHANNELS, POINT_COUNTS, Landmarks, Scope
from handspan.storage import read_json

Kind = Literal["still", "clip"]
SCOPES: dict[Kind, Scope] = {"still": "hands", "clip": "body"}

DEFAULT_DATASET = "asl-photos"
INFO, SAMPLES, FRAMES = "dataset.json", "samples.jsonl", "frames.f32"


@dataclass(frozen=True, slots=True)
class Sample:
    id: int
    label: str
    key: str  # a digest of the original content
    start: int  # its first row in frames.f32
    frames: int
    signer: str = ""
    take: str = ""  # samples that share one are neighbouring frames, and are never split apart
    part: str = ""  # train, validation or test, in the dataset's own split
    source: str = ""  # for people to read
    media: dict[str, Any] | None = None  # where its pixels can be decoded again
    erased: bool = False
    variant: str = ""  # which of the signs for its label, where a word has several
    is_spelled: bool = False  # the label is a phrase, spelled character by character, and not one sign
    kept: str = ""  # which points are stored, as a hexadecimal bit mask; empty for all
    aspect: float = 1  # what the stored x and z are multiplied by, to have the unit of y

    @property
    def spelling(self) -> str:
        """The characters that it spells, in capitals; none if it is a sign."""
        return self.label.upper() if self.is_spelled else ""


@lru_cache(maxsize=256)
def kept_points(kept: str) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(np.frombuffer(bytes.fromhex(kept), np.uint8)))


@lru_cache(maxsize=256)
def frame_type(kind: Kind, kept: str = "") -> np.dtype[np.void]:
    count = len(kept_points(kept)) if kept else POINT_COUNTS[SCOPES[kind]]
    return np.dtype([("time", "<f4"), ("points", "<f4", (count, CHANNELS))])


def stored_rows(kind: Kind, sample: Sample) -> int:
    """How many rows of frames.f32 it takes, from its `start`."""
    return -(-sample.frames * frame_type(kind, sample.kept).itemsize // frame_type(kind).itemsize)


def read_samples(folder: Path) -> Iterator[Sample]:
    """Every sample ever added, before edits."""
    try:
        with (folder / SAMPLES).open("rb") as lines:
            for number, line in enumerate(lines):
                if line.endswith(b"\n"):  # otherwise a write was cut short
                    yield Sample(number, **json.loads(line))
    except (OSError, ValueError, TypeError) as error:
        raise HandspanError(f"{folder / SAMPLES} is missing or damaged.") from error


class Dataset:
    """A snapshot: later additions and edits show when it is opened again."""

    def __init__(self, folder: Path, version: dict[str, Any] | None = None) -> None:
        """With an earlier `version`, the dataset as it was then."""
        info = read_json(folder / INFO)
        self.folder, self.name = folder, folder.name
        self.kind: Kind = info["kind"]
        self.trackers: list[str] = info["trackers"]
        self.is_complete = not info["importing"]
        self.log = EditLog.read(folder)
        self.by_id = {
            sample.id: sample for sample in islice(read_samples(folder), version["samples"] if version else None)
        }
        self.version = version or {"samples": len(self.by_id), "edits": self.log.applied}
        self._removed = self._apply_edits()
        erased = [self.by_id.pop(id) for id, sample in list(self.by_id.items()) if sample.erased]
        if version and len(erased) > version.get("erased", 0):
            raise HandspanError(f"Samples of {self.name} that this run used have since been erased; train it again.")
        if erased:
            self.version = self.version | {"erased": len(erased)}
        self._removed += erased
        self.samples = list(self.by_id.values())

    def _apply_edits(self) -> list[Sample]:
        """Returns the samples that they delete."""
        deleted = []
        for change in self.log.changes(self.version["edits"]):
            values = {name: value for name, value in change.items() if name != "ids"}
            for id in filter(self.by_id.__contains__, change["ids"]):
                if deletes(change):
                    deleted.append(self.by_id.pop(id))
                else:
                    self.by_id[id] = replace(self.by_id[id], **values)
        return deleted

    @property
    def deleted(self) -> list[Sample]:
        """Those that undoing would bring back."""
        return [sample for sample in self._removed if not sample.erased]

    @cached_property
    def removed_keys(self) -> set[str]:
        """Of the samples that were deleted or erased, which an import must not add again."""
        return {sample.key for sample in self._removed} - {sample.key for sample in self.samples}

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def is_bundled(self) -> bool:
        return self.folder.parent == workspace.BUNDLED_DATASETS

    @property
    def address(self) -> str:
        """What `open_dataset` needs to find it again."""
        return self.name if self.is_bundled or self.folder.parent == workspace.datasets_folder() else str(self.folder)

    @cached_property
    def label_counts(self) -> Counter[str]:
        return Counter(sample.label for sample in self.samples)

    @cached_property
    def labels(self) -> list[str]:
        return sorted(self.label_counts, key=natural_order)

    @cached_property
    def signers(self) -> list[str]:
        return sorted({sample.signer for sample in self.samples}, key=natural_order)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever training on the dataset could."""
        # Runs record this, so a field that format 1 lacked counts only where it is set.
        rows = [
            (s.id, s.key, s.label, s.signer, s.take, s.part, *filter(None, (s.variant, s.is_spelled, s.aspect - 1)))
            for s in self.samples
        ]
        return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]

    def byte_range(self, sample: Sample) -> tuple[int, int]:
        """Where its frames begin in their file, and their length."""
        size = frame_type(self.kind).itemsize
        return sample.start * size, stored_rows(self.kind, sample) * size

    def landmarks(self, sample: Sample) -> Landmarks:
        """In the whole layout, with NaN for the points that are not stored."""
        row = frame_type(self.kind)
        points = np.full((sample.frames, *row["points"].shape), np.nan, np.float32)
        try:
            rows = np.frombuffer(
                self._frames, frame_type(self.kind, sample.kept), sample.frames, sample.start * row.itemsize
            )
            points[:, kept_points(sample.kept) if sample.kept else slice(None)] = rows["points"]
            times = rows["time"].copy()
        except (OSError, ValueError, IndexError) as error:
            raise HandspanError(f"{self.folder / FRAMES} is missing or cut short.") from error
        if not rows["points"].any():  # erasing overwrites them with zeros
            raise HandspanError(f"Samples of {self.name} were erased while they were in use; start again.")
        if self.kind == "clip" and hasattr(mmap, "MADV_DONTNEED"):
            self._frames.madvise(mmap.MADV_DONTNEED)  # or a pass over the clips would leave them all resident
        if sample.aspect != 1:
            points[..., :3:2] *= sample.aspect
        return Landmarks(points, times)

    @cached_property
    def _frames(self) -> mmap.mmap:
        with (self.folder / FRAMES).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def dataset_names() -> list[str]:
    folders = workspace.folders_holding(INFO, workspace.BUNDLED_DATASETS, workspace.datasets_folder())
    return list(dict.fromkeys(folder.name for folder in folders))


def open_dataset(name: str | Path = DEFAULT_DATASET, version: dict[str, Any] | None = None) -> Dataset:
    """A bundled dataset or one in the workspace, by name; or any dataset folder, by path."""
    if isinstance(name, str) and workspace.is_safe_name(name):
        for parent in (workspace.BUNDLED_DATASETS, workspace.datasets_folder()):
            if ((folder := parent / workspace.checked_name(name)) / INFO).exists():
                return Dataset(folder, version)
    if (Path(name) / INFO).exists():
        return Dataset(Path(name).resolve(), version)
    raise HandspanError(f"There is no dataset called {str(name)!r}; there are: {', '.join(dataset_names())}.")
