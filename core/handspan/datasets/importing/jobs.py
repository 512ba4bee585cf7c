"""An import in a process of its own, so that a page can start it, be reloaded, and still follow it."""

import shutil
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from handspan import workspace
from handspan.datasets.importing import import_sources
from handspan.datasets.pixels import cached_crops
from handspan.datasets.store import open_dataset
from handspan.errors import HandspanError
from handspan.processes import is_owned, owner_lock, start_owner
from handspan.storage import read_json, write_json

UPLOADS = "uploads"  # inside a job's folder; deleted when it ends
_REQUEST, _STATE = "request.json", "state.json"


@dataclass
class Job:
    name: str
    is_running: bool = True
    done: int = 0
    total: int = 0
    report: dict[str, Any] | None = None
    error: str = ""
    skipped: Sequence[Sequence[str]] = ()  # all that failed, if nothing could be imported


def _folder() -> Path:
    """There is one job at a time, and its result stays until it is dismissed."""
    return workspace.home() / "imports" / "current"


def _lock() -> FileLock:
    _folder().parent.mkdir(parents=True, exist_ok=True)
    return FileLock(_folder().parent / "jobs.lock")


def start_job(sources_in: Callable[[Path], Sequence[Path]], name: str, **options: Any) -> None:
    """`sources_in` may save uploads in the folder that it is given. `options` are `Options`, and `keeps_frames`."""
    with _lock():
        if ((folder := _folder()) / _STATE).exists():
            raise HandspanError("Another import has started meanwhile; reload this page to follow it.")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        sources = [str(source.expanduser().resolve()) for source in sources_in(folder / UPLOADS)]
        write_json(folder / _REQUEST, {"sources": sources, "name": name, "options": options})
        write_json(folder / _STATE, asdict(Job(name)))
        start_owner(__name__, folder)


def current_job(dismiss_if_over: bool = False) -> Job | None:
    with _lock():  # a job that is starting has no owner yet
        if not (_folder() / _STATE).exists():
            return None
        is_alive, job = is_owned(_folder()), Job(**read_json(_folder() / _STATE))
        if job.is_running and not is_alive:
            job.is_running, job.error = False, f"The import into {job.name} was interrupted; repeat it to resume."
            shutil.rmtree(_folder() / UPLOADS, ignore_errors=True)
        if dismiss_if_over and not job.is_running:
            shutil.rmtree(_folder(), ignore_errors=True)
        return job


def _work(folder: Path) -> None:
    request = read_json(folder / _REQUEST)
    job, keeps_frames, due = Job(request["name"]), request["options"].pop("keeps_frames", False), 0.0

    def progress(done: int, total: int) -> None:
        nonlocal due
        job.done, job.total = done, total
        if time.monotonic() > due:
            write_json(folder / _STATE, asdict(job))
            due = time.monotonic() + 0.5

    try:
        report = import_sources(request["sources"], job.name, **request["options"], on_progress=progress)
        dataset, job.report = open_dataset(report.name), asdict(report)
        for sample in dataset.samples[len(dataset) - report.added :] if keeps_frames else ():
            if sample.media:
                cached_crops(dataset, sample)
    except (HandspanError, OSError) as error:
        job.error, job.skipped = str(error), getattr(error, "skipped", ())
    finally:
        shutil.rmtree(folder / UPLOADS, ignore_errors=True)
    job.is_running = False
    write_json(folder / _STATE, asdict(job))


if __name__ == "__main__":
    with owner_lock(Path(sys.argv[1])):
        _work(Path(sys.argv[1]))
