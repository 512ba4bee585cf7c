"""From accepted takes to a published model, in a process of its own.

Copies are trained without some people and tested on them, which gives the score. The published one has everyone.
"""

import os
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from handspan import workspace
from handspan.collecting.collection import Collection
from handspan.datasets import TESTED_ON, Dataset, fold_count
from handspan.errors import HandspanError
from handspan.models.config import RunConfig, read_config
from handspan.networks import DEFAULT_PRESETS, Recipe, preset
from handspan.processes import is_owned, owner_lock, start_owner
from handspan.scratch import scratch_folder
from handspan.storage import move_over, read_json, write_json
from handspan.studies.placement import Placement
from handspan.training.runs import Run, create_run, plan_run, read_run
from handspan.workers import Crashed, core_count, run_tasks

_MOST_FOLDS = 3
_JOB, _STATE, _CANCEL = "training", "state.json", "cancel"


@dataclass(frozen=True)
class Score:
    accuracy: float
    tested_on: str  # a key of `TESTED_ON`: the least that holds for every copy
    people: dict[str, float]
    weakest: list[tuple[str, float]]  # signs


@dataclass(frozen=True)
class Training:
    runs: list[Run]  # the last is the one that is published
    fingerprint: str  # of the takes that it was given
    is_running: bool
    model: str = ""  # once it is published
    error: str = ""

    @property
    def done(self) -> float:
        return sum(run.done for run in self.runs) / len(self.runs)

    @property
    def score(self) -> Score | None:
        """None if nobody could be left out."""
        if not (tests := [run.test for run in self.runs if run.test]):
            return None
        shown: Counter[str] = Counter()
        read: dict[str, float] = defaultdict(float)
        for test in tests:
            for sign, row in test["per_class"].items():
                shown[sign] += row["samples"]
                read[sign] += row["samples"] * row["recall"]
        weakest = sorted(((sign, read[sign] / shown[sign]) for sign in shown), key=lambda pair: pair[1])
        return Score(
            sum(read.values()) / shown.total(),
            max((run.tested_on for run in self.runs if run.tested_on), key=list(TESTED_ON).index),
            {person: row["accuracy"] for test in tests for person, row in test["per_signer"].items()},
            [pair for pair in weakest if pair[1] < 0.8][:5],
        )


def _recipe(dataset: Dataset) -> Recipe:
    """A class has few takes of each moving sign, so it starts from a model that knows many."""
    if dataset.kind == "clip" and (workspace.BUNDLED_MODELS / (transfer := preset("transfer")).init).exists():
        return transfer
    return preset(DEFAULT_PRESETS[dataset.kind])


def plan_training(accepted: Dataset) -> list[RunConfig]:
    if len(accepted.labels) < 2:
        raise HandspanError("Training needs accepted takes of at least two signs.")
    recipe = _recipe(accepted)
    tests: list[RunConfig] = []
    for fold in range(fold_count(accepted.samples, "signer")):
        # Someone may be the only one so far to have recorded their signs.
        with suppress(HandspanError):
            tests += [plan_run(recipe, accepted, "signer", fold)] if len(tests) < _MOST_FOLDS else []
    return [*tests, plan_run(recipe, accepted, "all")]


def start_training(collection: Collection, accepted: Dataset) -> None:
    """Finished runs are found again, so starting a second time resumes."""
    job = collection.folder / _JOB
    job.mkdir(exist_ok=True)
    with collection.changing():  # or a double click would start it twice
        if is_owned(job):
            return
        runs = [create_run(config).name for config in plan_training(accepted)]
        (job / _CANCEL).unlink(missing_ok=True)
        write_json(job / _STATE, {"runs": runs, "fingerprint": accepted.fingerprint})
    start_owner("handspan.collecting.training", job)


def cancel_training(collection: Collection) -> None:
    (collection.folder / _JOB / _CANCEL).touch()


def latest_training(collection: Collection) -> Training | None:
    job = collection.folder / _JOB
    is_running = is_owned(job)
    if not (job / _STATE).exists():
        return None
    state = read_json(job / _STATE)
    runs = [read_run(workspace.runs_folder() / name) for name in state.pop("runs")]
    if not is_running and not state.keys() & {"model", "error"}:
        state["error"] = "Training was interrupted; press the button again, and it will resume."
    return Training(runs, is_running=is_running, **state)


def _train(job: Path) -> str:
    """A core for each run: beside busy cameras, which come first, its threads would mostly wait for each other."""
    folders = [workspace.runs_folder() / name for name in read_json(job / _STATE)["runs"]]
    task = partial(_train_one, cancel=job / _CANCEL)
    for _, run in run_tasks(task, folders, jobs=min(core_count(), len(folders))):
        if isinstance(run, Crashed):
            raise HandspanError("Training failed: its process died twice, perhaps for want of memory.")
        if run.state == "cancelled":
            raise HandspanError("Training was cancelled; press the button again, and it will resume.")
        if run.state != "finished":
            raise HandspanError(f"Training failed: {run.message}")
    return _publish(Collection.read(job.parent), folders[-1])


def _train_one(folder: Path, cancel: Path) -> Run:
    Placement("cpu").take_device()  # these networks are too small to repay a context on a GPU
    from handspan.training.trainer import execute_run

    return execute_run(folder, "cpu", cancel.exists)


def _publish(collection: Collection, run: Path) -> str:
    """Under the same name as the time before, so that links to lessons stay good. No other model is replaced."""
    from handspan.models.publishing import publish

    models = workspace.models_folder()
    names = (f"{collection.name}-{number}" if number > 1 else collection.name for number in count(1))
    free = (
        name for name in names if not any((parent / name).exists() for parent in (models, workspace.BUNDLED_MODELS))
    )
    # Nobody withdraws meanwhile, so the model's examples hold nothing that has been erased.
    with collection.changing() as now, scratch_folder(models) as scratch:
        read_config(run).open_dataset()
        now.model = now.model or next(free)
        made = publish(run, now.model, parent=scratch)
        if (models / now.model).exists():
            move_over(models / now.model, scratch / ".replaced")
        move_over(made, models / now.model)
    return now.model


def work(job: Path) -> None:
    with owner_lock(job):
        try:
            outcome = {"model": _train(job)}
        except (HandspanError, OSError) as error:
            outcome = {"error": str(error)}
        write_json(job / _STATE, read_json(job / _STATE) | outcome)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # the class's cameras come first
    work(Path(sys.argv[1]))
