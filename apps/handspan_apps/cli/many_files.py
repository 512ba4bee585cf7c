"""Reading many files with one model on every core, with the results in order."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from threading import Event

import torch

from handspan import Recognizer
from handspan.datasets.examples import examples_from_json
from handspan.errors import HandspanError
from handspan.landmarks.backends import compile_ahead
from handspan.recognition.results import Reading
from handspan.workers import Crashed, core_count, run_tasks

# Threads start at once, but the part of reading that is Python keeps no more than this many busy. A process takes
# seconds to load its libraries, and so pays only for a long job.
_MOST_THREADS, _LONG_JOB_SECONDS = 3, 20
_SECONDS_A_FILE, _SECONDS_A_BYTE = 0.03, 3e-7  # roughly


@dataclass(frozen=True)
class Choice:
    """All that a worker process needs to open the same recogniser."""

    model: str
    device: str
    tracker: str | None
    vocabulary: tuple[str, ...] | None
    taught: bytes | None

    def open(self) -> Recognizer:
        recognizer = Recognizer(self.model, device=self.device, tracker=self.tracker)
        if self.taught is not None:
            recognizer.classifier.teach(examples_from_json(self.taught))
        return recognizer if self.vocabulary is None else recognizer.fork(self.vocabulary)


def read_files(choice: Choice, files: Sequence[str], jobs: int | None) -> Generator[Reading | str, None, None]:
    """A reading for each file, or what is wrong with it."""
    recognizer, jobs = choice.open(), min(jobs or core_count(), len(files))
    is_on_cpu = recognizer.classifier.model.device.type == "cpu"  # each process would fill the GPU with a context
    if jobs > _MOST_THREADS and is_on_cpu and _rough_seconds(files) > _LONG_JOB_SECONDS:
        for _, result in run_tasks(partial(_read_in_worker, choice), files, jobs=jobs):
            yield "Reading it crashed the decoder; it may be damaged." if isinstance(result, Crashed) else result
        return
    if recognizer.task.input.points == "body":
        compile_ahead("body", recognizer.tracker)
    if jobs > 1:
        torch.set_num_threads(1)
    is_stopped = Event()

    def check(_: float) -> None:
        if is_stopped.is_set():
            raise HandspanError("It was stopped.")

    with ThreadPoolExecutor(jobs) as threads:
        try:
            yield from threads.map(partial(_read, recognizer, on_frame=check), files)
        finally:
            is_stopped.set()  # or Ctrl+C would wait for the end of each video


def _read(recognizer: Recognizer, file: str, on_frame: Callable[[float], None] = lambda time: None) -> Reading | str:
    try:
        return recognizer.recognize(file, on_frame)
    except HandspanError as error:
        return str(error)


_opened = cache(Choice.open)


def _read_in_worker(choice: Choice, file: str) -> Reading | str:
    return _read(_opened(choice), file)


def _rough_seconds(files: Sequence[str]) -> float:
    seconds = _SECONDS_A_FILE * len(files)
    for file in files:
        with suppress(OSError):
            seconds += _SECONDS_A_BYTE * Path(file).stat().st_size
    return seconds
