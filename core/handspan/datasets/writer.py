"""Adding to a dataset. A kill or a full disk can cost the sample being written, and no other."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from handspan import workspace
from handspan.datasets.store import FRAMES, INFO, SAMPLES, Dataset, Kind, frame_type, read_samples, stored_rows
from handspan.errors import HandspanError
from handspan.labels import Spellings, checked_label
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

    def __init__(self, name: str, kind: Kind, keep_case: bool = False) -> None:
        self.folder, self.kind, self._keep_case = writable_folder(name), kind, keep_case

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
        if not (self.folder / INFO).exists():
            shutil.rmtree(self.folder, ignore_errors=True)

    def _resume(self) -> None:
        if not (self.folder / INFO).exists():
            write_json(self.folder / INFO, {"kind": self.kind, "trackers": [], "importing": []})
        self._info = read_json(self.folder / INFO)
        self.dataset = dataset = Dataset(self.folder)
        if dataset.kind != self.kind:
            raise HandspanError(f"{dataset.name} holds {dataset.kind}s, so {self.kind}s need another dataset.")
        self._update()  # an older Handspan could not read what is added, and now says so
        self._labels, self._signers = Spellings(dataset.labels, self._keep_case), Spellings(dataset.signers)
        self._rows = max((s.start + stored_rows(self.kind, s) for s in read_samples(self.folder)), default=0)
        # Drop what an interrupted write left behind.
        self._frames.truncate(self._rows * frame_type(self.kind).itemsize)
        self._lines.truncate((self.folder / SAMPLES).read_bytes().rfind(b"\n") + 1)

    @contextmanager
    def importing(self, identities: list[str]) -> Iterator[None]:
        """The dataset is unfinished until an import that has one of these identities reaches its end."""
        before, rows = self._info["importing"], self._rows
        unfinished = before if isinstance(before, list) else []  # format 1 did not say which import it was
        others = [other for other in unfinished if not set(other) & set(identities)]
        self._update(importing=[*others, identities])
        try:
            yield
        except HandspanError:
            if not self._rows:
                (self.folder / INFO).unlink()
            elif self._rows == rows:
                self._update(importing=before)
            raise
        self._update(importing=others)

    def abandon_imports(self) -> None:
        self._update(importing=[])

    def add(self, landmarks: Landmarks, label: str, key: str, tracker: str, signer: str = "", **details: Any) -> None:
        """`details` are the other optional fields of `Sample`."""
        label = checked_label(label)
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
            "label": label if details.get("is_spelled") else self._labels(label),
            "signer": self._signers(signer),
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

    def _update(self, **changes: Any) -> None:
        self._info |= changes
        write_json(self.folder / INFO, self._info)
