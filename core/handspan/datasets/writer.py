"""Adding to a dataset. A kill or a full disk can cost the sample being written, and no other."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from handspan import workspace
from handspan.datasets.store import FRAMES, INFO, SAMPLES, Dataset, Kind, frame_type, read_samples, stored_rows
from handspan.errors import HandspanError
from handspan.labels import checked_label, identity, tidy
from handspan.landmarks import Landmarks
from handspan.storage import read_json, write_json


def writable_folder(name: str) -> Path:
    name = workspace.checked_name(name)
    if (workspace.BUNDLED_DATASETS / name).exists():
        raise HandspanError(f"{name} is a bundled dataset and cannot be changed; choose another name.")
    return workspace.datasets_folder() / name


def write_lock(folder: Path) -> FileLock:
    lock = FileLock(folder / "write.lock", thread_local=False)
    try:
        lock.acquire(timeout=2)
    except Timeout as error:
        raise HandspanError(f"Something else is adding to {folder.name}; try again when it is done.") from error
    return lock


class DatasetWriter:
    """Appends to the dataset `name`, which is made if it is new."""

    def __init__(self, name: str, kind: Kind) -> None:
        self.folder, self.kind = writable_folder(name), kind

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.callback(write_lock(self.folder).release)
            self._frames = stack.enter_context((self.folder / FRAMES).open("ab"))
            self._lines = stack.enter_context((self.folder / SAMPLES).open("ab"))
            self._resume()
            self._open_files = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._open_files:
            os.fsync(self._frames.fileno())
            os.fsync(self._lines.fileno())

    def _resume(self) -> None:
        if not (self.folder / INFO).exists():
            write_json(self.folder / INFO, {"kind": self.kind, "trackers": [], "importing": False})
        self._info = read_json(self.folder / INFO)
        dataset = Dataset(self.folder)
        if dataset.kind != self.kind:
            raise HandspanError(f"{dataset.name} holds {dataset.kind}s, so {self.kind}s need another dataset.")
        self._update()  # an older Handspan could not read what is added, and now says so
        self.sources_by_key = {sample.key: sample.source for sample in dataset.samples}
        self._labels = {identity(label): label for label in dataset.labels}
        self._signers = {identity(signer): signer for signer in dataset.signers}
        self._rows = max((s.start + stored_rows(self.kind, s) for s in read_samples(self.folder)), default=0)
        # Drop what an interrupted write left behind.
        self._frames.truncate(self._rows * frame_type(self.kind).itemsize)
        self._lines.truncate((self.folder / SAMPLES).read_bytes().rfind(b"\n") + 1)

    def mark_importing(self, importing: bool) -> None:
        self._update(importing=importing)

    def add(self, landmarks: Landmarks, label: str, key: str, tracker: str, signer: str = "", **details: Any) -> None:
        """`details` are the other optional fields of `Sample`."""
        label, signer = checked_label(label), tidy(signer)
        if tracker not in self._info["trackers"]:
            self._update(trackers=sorted([*self._info["trackers"], tracker]))
        row = frame_type(self.kind)
        points = landmarks.points[:, : row["points"].shape[0]]
        if self.kind == "clip" and not (is_seen := ~np.isnan(points).all((0, 2))).all():
            points, details["kept"] = points[:, is_seen], np.packbits(is_seen).tobytes().hex()
        rows = np.empty(len(landmarks), frame_type(self.kind, details.get("kept", "")))
        rows["time"], rows["points"] = landmarks.times, points
        content = rows.tobytes() + bytes(-rows.nbytes % row.itemsize)
        line = {
            "label": self._labels.setdefault(identity(label), label),
            "signer": self._signers.setdefault(identity(signer), signer),
            "key": key,
            "start": self._rows,
            "frames": len(rows),
            **{name: value for name, value in details.items() if value},
        }
        self._frames.write(content)
        self._frames.flush()
        self._lines.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        self._lines.flush()
        self._rows += len(content) // row.itemsize
        self.sources_by_key[key] = details.get("source", "")

    def _update(self, **changes: Any) -> None:
        self._info |= changes
        write_json(self.folder / INFO, self._info)
