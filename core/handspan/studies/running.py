"""Running a study's runs in parallel, from this process or from one that outlives it."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from handspan import workspace
from handspan.errors import HandspanError
from handspan.models.config import read_config
from handspan.networks.registry import FAMILY_FILES
from handspan.processes import owner_lock, start_owner
from handspan.storage import write_json
from handspan.studies.records import CANCEL, Study, read_study
from handspan.training.runs import PROGRESS
from handspan.workers import Crashed, core_count, run_tasks


def run_study(
    folder: Path,
    *,
    jobs: int | None = None,
    device: str = "auto",
    ray_address: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """Finished runs are kept, and so are diverged ones, which would only diverge again."""
    with owner_lock(folder):
        (folder / CANCEL).unlink(missing_ok=True)
        runs = read_study(folder).runs
        waiting = [run.name for run in runs if run.state not in ("finished", "diverged")]
        done = len(runs) - len(waiting)
        on_progress(done, len(runs))
        threads = 1
        if waiting and not jobs and not ray_address:
            # Pixel networks fill a GPU, or the memory, one at a time. Smaller ones share it, seeds side by side.
            reads_pixels = any(run.config and run.config.task.input.pixels for run in runs)
            jobs = 1 if reads_pixels else min(core_count(), len(waiting))
            threads = core_count() // jobs
        # A Ray worker inherits no environment.
        environment = {"HANDSPAN_HOME": str(workspace.home().resolve()), FAMILY_FILES: os.environ.get(FAMILY_FILES, "")}
        task = partial(_train, environment=environment, study=folder.name, device=device, threads=threads)
        names = (name for name in waiting if not (folder / CANCEL).exists())
        for name, outcome in run_tasks(task, names, jobs=jobs, ray_address=ray_address, ordered=False):
            if isinstance(outcome, Crashed):
                message = "Its worker process died twice; the run may need more memory than there is."
                write_json(workspace.runs_folder() / name / PROGRESS, {"state": "crashed", "message": message})
            elif outcome:
                raise HandspanError(outcome)
            done += 1
            on_progress(done, len(runs))
    return read_study(folder)


def _train(name: str, environment: dict[str, str], study: str, device: str, threads: int) -> str:
    """In a worker. Returns what makes every run impossible there, if anything does."""
    from handspan.devices import choose_device, use_threads
    from handspan.training.trainer import execute_run

    os.environ.update(environment)
    if not workspace.runs_folder().exists():
        return f"A worker cannot see the workspace {workspace.home()}; every machine needs it at that path."
    try:
        choose_device(device)
    except HandspanError as error:
        return str(error)
    with suppress(HandspanError):  # a damaged run shows as such, and the others go on
        use_threads(read_config(workspace.runs_folder() / name).task.input.span, threads)
        execute_run(workspace.runs_folder() / name, device, (workspace.studies_folder() / study / CANCEL).exists)
    return ""


def start_study(folder: Path) -> None:
    start_owner("handspan.studies.running", folder)


def cancel_study(folder: Path) -> None:
    (folder / CANCEL).touch()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # the live camera comes first
    run_study(Path(sys.argv[1]))
