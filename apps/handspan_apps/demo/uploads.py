"""Reading an uploaded file, and making sure that it does not stay."""

import itertools
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from handspan import Recognizer
from handspan.errors import HandspanError
from handspan.media import is_picture, stated_duration
from handspan.recognition.results import Reading
from handspan_apps import limits
from handspan_apps.demo.gpu import IS_ZERO_GPU, on_gpu

_UNCLAIMED_SECONDS = 600


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        # Gradio names an upload after its content, so two visitors with the same file share it.
        self._readers: Counter[Path] = Counter()
        self._lock = threading.Lock()
        threading.Thread(target=self._sweep, daemon=True).start()

    def has_room(self) -> bool:
        with self._lock:
            waiting = sum(file.stat().st_size for file in self._folder.glob("*/*"))
        return waiting < limits.MAX_WAITING_UPLOAD_MEGABYTES * 2**20

    @contextmanager
    def claimed(self, name: str) -> Iterator[Path]:
        """The file is deleted when the last reader is done with it."""
        file = Path(name).resolve()
        if file.parent.parent != self._folder:
            raise HandspanError("That is not an uploaded file.")
        with self._lock:
            self._readers[file.parent] += 1
        try:
            yield file
        finally:
            with self._lock:
                self._readers -= Counter([file.parent])
                if not self._readers[file.parent]:
                    shutil.rmtree(file.parent, ignore_errors=True)

    def _sweep(self) -> None:
        """For files that were uploaded and never asked about."""
        while True:
            time.sleep(_UNCLAIMED_SECONDS / 10)
            with self._lock, suppress(OSError):
                for entry in self._folder.iterdir():
                    if not self._readers[entry] and time.time() - entry.stat().st_mtime > _UNCLAIMED_SECONDS:
                        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def read_upload(recognizer: Recognizer, file: Path) -> Reading:
    if not is_picture(file):
        _check_length(stated_duration(file), 0)
    if IS_ZERO_GPU and recognizer.task.input.pixels:
        result = read_on_gpu(recognizer.folder, file)
        if isinstance(result, str):
            raise HandspanError(result)
        return result
    return _read(recognizer, file)


@on_gpu
def read_on_gpu(model: Path, file: Path) -> Reading | str:
    """Its arguments and result cross between processes, so it loads its own model and returns its error."""
    try:
        return _read(Recognizer(model), file)
    except HandspanError as error:
        return str(error)


def _read(recognizer: Recognizer, file: Path) -> Reading:
    frames = itertools.count()
    return recognizer.recognize(file, lambda seconds: _check_length(seconds, next(frames)))


def _check_length(seconds: float, frames: int) -> None:
    if seconds > limits.MAX_VIDEO_MINUTES * 60 or frames > limits.MAX_VIDEO_FRAMES:
        raise HandspanError(
            f"The video is longer than the limit of {limits.MAX_VIDEO_MINUTES} minutes here; "
            "handspan recognize reads any length."
        )
