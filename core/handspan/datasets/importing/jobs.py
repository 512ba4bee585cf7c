"""An import in a process of its own, so that a page can start it, be reloaded, and still follow it."""

import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from handspan import workspace
from handspan.datasets.importing.importer import import_sources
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
    added: int = 0
    skipped: Sequence[Sequence[str]] = field(default_factory=list)
    error: str = ""


def _folders() -> list[Path]:
    return workspace.folders_holding(_STATE, workspace.home() / "imports")


def new_job() -> Path:
    for folder in _folders():
        if not is_owned(folder):
            shutil.rmtree(folder, ignore_errors=True)
    folder = workspace.home() / "imports" / str(time.time_ns())
    folder.mkdir(parents=True)
    return folder


def start_job(folder: Path, sources: Sequence[Path], name: str, **options: Any) -> None:
    """`options` are those of `import_sources`, and `keeps_frames`."""
    write_json(
        folder / _REQUEST,
        {"sources": [str(source.expanduser().resolve()) for source in sources], "name": name, **options},
    )
    write_json(folder / _STATE, asdict(Job(name)))
    start_owner(__name__, folder)


def latest_job() -> Job | None:
    for folder in _folders()[-1:]:
        is_alive = is_owned(folder)
        job = Job(**read_json(folder / _STATE))
        if job.is_running and not is_alive:
            job.is_running, job.error = (
                False,
                f"The import into {job.name} was interrupted; repeat it, and it will resume.",
            )
        return job
    return None


def _work(folder: Path) -> None:
    request = read_json(folder / _REQUEST)
    job, keeps_frames, due = Job(request["name"]), request.pop("keeps_frames", False), 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        job.done, job.total = done, total
        if time.monotonic() > due:
            write_json(folder / _STATE, asdict(job))
            due = time.monotonic() + 0.5

    try:
        result = import_sources(**request, on_progress=report)
        job.added, job.skipped = result.added, result.skipped
        dataset = open_dataset(result.name)
        for sample in dataset.samples[len(dataset) - result.added :] if keeps_frames else ():
            if sample.media:
                cached_crops(dataset, sample)
    except (HandspanError, OSError) as error:
        job.error = str(error)
    finally:
        shutil.rmtree(folder / UPLOADS, ignore_errors=True)
    job.is_running = False
    write_json(folder / _STATE, asdict(job))


if __name__ == "__main__":
    with owner_lock(Path(sys.argv[1])):
        _work(Path(sys.argv[1]))
