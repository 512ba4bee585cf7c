"""Running a study's runs in parallel, from this process or from one that outlives it."""

import filecmp
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from handspan import workspace
from handspan.errors import HandspanError
from handspan.models.config import WEIGHTS, read_config
from handspan.networks.registry import FAMILY_FILES
from handspan.processes import owner_lock, start_owner
from handspan.storage import write_json
from handspan.studies.placement import Placement, place
from handspan.studies.records import CANCEL, STUDY, Study, read_study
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
        study = read_study(folder)
        done = len(study.runs) - len(study.waiting)
        on_progress(done, len(study.runs))
        placements = {name: place(recipe, device, bool(ray_address)) for name, recipe in study.recipes.items()}
        for placement in dict.fromkeys(placements.values()):
            names = [
                run.name for run in study.waiting if run.config and placements[run.config.recipe.name] == placement
            ]
            for _ in _train_all(folder, names, placement, jobs, ray_address) if names else ():
                done += 1
                on_progress(done, len(study.runs))
        if study.publish_as:
            _publish(read_study(folder))
    return read_study(folder)


def _train_all(
    folder: Path, names: list[str], placement: Placement, jobs: int | None, ray_address: str | None
) -> Iterator[None]:
    """Yields as each run ends."""
    threads = 1
    if not jobs and not ray_address:
        jobs = min(placement.jobs(), len(names))
        threads = core_count() // jobs
    # A Ray worker inherits no environment.
    environment = {"HANDSPAN_HOME": str(workspace.home().resolve()), FAMILY_FILES: os.environ.get(FAMILY_FILES, "")}
    task = partial(_train, environment=environment, study=folder.name, placement=placement, threads=threads)
    wanted = (name for name in names if not (folder / CANCEL).exists())
    for name, outcome in run_tasks(
        task, wanted, jobs=jobs, ray_address=ray_address, ordered=False, gpu_share=placement.gpu_share
    ):
        if isinstance(outcome, Crashed):
            message = "Its worker process died twice; the run may need more memory than there is."
            write_json(workspace.runs_folder() / name / PROGRESS, {"state": "crashed", "message": message})
        elif outcome:
            raise HandspanError(outcome)
        yield


def _train(name: str, environment: dict[str, str], study: str, placement: Placement, threads: int) -> str:
    """In a worker. Returns what makes every run impossible there, if anything does."""
    from handspan.devices import choose_device, use_threads
    from handspan.training.trainer import execute_run

    os.environ.update(environment)
    if not workspace.runs_folder().exists():
        return f"A worker cannot see the workspace {workspace.home()}; every machine needs it at that path."
    placement.take_device()
    try:
        choose_device(placement.device)
    except HandspanError as error:
        return str(error)
    with suppress(HandspanError):  # a damaged run shows as such, and the others go on
        folder = workspace.runs_folder() / name
        use_threads(read_config(folder).task.input.span, threads)
        execute_run(folder, placement.device, (workspace.studies_folder() / study / CANCEL).exists)
    return ""


def _publish(study: Study) -> None:
    from handspan.models.publishing import publish

    run = study.runs[0]
    if run.folder and run.state == "finished" and not (workspace.models_folder() / study.publish_as).exists():
        publish(run.folder, study.publish_as)


def is_published(study: Study) -> bool:
    """Whether the model of that name is this study's, and not one that took the name meanwhile."""
    with suppress(OSError):
        folders = (workspace.models_folder() / study.publish_as, workspace.runs_folder() / study.runs[0].name)
        return filecmp.cmp(folders[0] / WEIGHTS, folders[1] / WEIGHTS)
    return False


def start_study(folder: Path) -> None:
    (folder / STUDY).touch()  # it is now the latest
    start_owner("handspan.studies.running", folder)


def cancel_study(folder: Path) -> None:
    (folder / CANCEL).touch()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # the live camera comes first
    run_study(Path(sys.argv[1]))
