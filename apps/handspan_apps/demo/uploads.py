"""Reading an uploaded file, and making sure that it does not stay."""

import itertools
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from handspan import Recognizer
from handspan.errors import HandspanError, TooLarge
from handspan.media import decoding_bytes, is_picture, stated_duration
from handspan.recognition.results import Reading
from handspan_apps import limits
from handspan_apps.budgets import Budget, Busy
from handspan_apps.demo.gpu import IS_ZERO_GPU
from handspan_apps.demo.zero_gpu_reading import read_with_borrowed_gpu
from handspan_apps.shutdown import STOPPING

_UNCLAIMED_SECONDS = 600
_READING_BYTES = limits.READING_MEGABYTES * limits.MEGABYTE
READING_MEMORY = Budget(_READING_BYTES)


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
        return waiting < limits.MAX_WAITING_UPLOAD_MEGABYTES * limits.MEGABYTE

    def has_free_reader(self) -> bool:
        with self._lock:
            return self._readers.total() < limits.MAX_UPLOADS_AT_ONCE

    @contextmanager
    def saved(self, content: BinaryIO) -> Iterator[Path]:
        """An upload that did not come through Gradio. Its own name plays no part."""
        with self.claimed(f"{tempfile.mkdtemp(dir=self._folder)}/upload") as file:
            with file.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            content.close()
            yield file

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


def read_upload(recognizer: Recognizer, file: Path, check: Callable[[], None] = lambda: None) -> Reading:
    """Waits until there is memory for it. `check` is called at each frame, and may raise."""
    frames = itertools.count()

    def on_frame(seconds: float) -> None:
        check()
        if STOPPING.is_set():
            raise Busy("The server is stopping.")
        check_length(seconds, next(frames))

    if not is_picture(file):
        check_length(stated_duration(file), 0)
    # Every reading costs something, and so at most a set number run at once.
    with READING_MEMORY.reserved(max(decoding_bytes(file), _READING_BYTES // limits.MAX_UPLOADS_AT_ONCE)):
        check()
        if IS_ZERO_GPU and recognizer.task.input.pixels:
            return read_with_borrowed_gpu(recognizer, file, on_frame)
        return recognizer.recognize(file, on_frame)


def check_length(seconds: float, frames: int) -> None:
    if seconds > limits.MAX_VIDEO_MINUTES * 60 or frames > limits.MAX_VIDEO_FRAMES:
        raise TooLarge(
            f"The video is longer than the limit of {limits.MAX_VIDEO_MINUTES} minutes here; "
            "handspan recognize reads any length."
        )
