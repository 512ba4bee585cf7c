"""Reading studies: folders in the workspace, and results kept as one file, as the bundled ones are."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from handspan import workspace
from handspan.errors import HandspanError
from handspan.models.config import RunConfig
from handspan.processes import is_owned
from handspan.storage import read_json, write_json
from handspan.studies.definitions import Claim
from handspan.training.runs import History, Run, read_run

STUDY, CANCEL = "study.json", "cancel"
_KEPT_EPOCHS = 30


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    dataset: str
    claims: list[Claim]
    runs: list[Run]
    folder: Path | None = None  # None for kept results

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(run.config.recipe.name for run in self.runs if run.config))

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(run.config.split for run in self.runs if run.config))

    @property
    def done(self) -> float:
        return sum(1 if run.state in ("diverged", "crashed") else run.done for run in self.runs) / len(self.runs)

    @property
    def state(self) -> Literal["running", "finished", "cancelled", "interrupted"]:
        if self.folder is None or all(run.state == "finished" for run in self.runs):
            return "finished"
        if is_owned(self.folder):
            return "running"
        if all(run.state in ("finished", "diverged", "crashed") for run in self.runs):
            return "finished"
        return "cancelled" if (self.folder / CANCEL).exists() else "interrupted"

    def runs_of(self, variant: str, split: str) -> list[Run]:
        return [
            run for run in self.runs if run.config and (run.config.recipe.name, run.config.split) == (variant, split)
        ]


def read_study(folder: Path) -> Study:
    content = read_json(folder / STUDY)
    try:
        runs = [read_run(workspace.runs_folder() / name) for name in content["runs"]]
        return Study(
            folder.name, content["title"], content["dataset"], [Claim(**c) for c in content["claims"]], runs, folder
        )
    except (KeyError, TypeError) as error:
        raise HandspanError(f"{folder / STUDY} is damaged.") from error


def list_studies() -> tuple[list[Study], list[str]]:
    """The workspace's studies, newest first, and what is wrong with any that cannot be read."""
    studies, problems = [], []
    folders = workspace.folders_holding(STUDY, workspace.studies_folder())
    for folder in sorted(folders, key=lambda folder: -(folder / STUDY).stat().st_mtime):
        try:
            studies.append(read_study(folder))
        except HandspanError as error:
            problems.append(str(error))
    return studies, problems


def bundled_studies() -> list[Study]:
    return [read_results(path) for path in sorted(workspace.BUNDLED_STUDIES.glob("*.json"), key=lambda path: path.stem)]


def keep_results(study: Study, path: Path) -> None:
    """Everything but the weights, in one file, with the curves thinned."""
    runs = [
        {
            "name": run.name,
            "state": run.state,
            "config": run.config.model_dump(mode="json"),
            "history": _thinned(run.history),
            "result": run.result,
        }
        for run in study.runs
        if run.config
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_json(
        path, {"title": study.title, "dataset": study.dataset, "claims": [*map(asdict, study.claims)], "runs": runs}
    )


@lru_cache(maxsize=16)
def read_results(path: Path) -> Study:
    content = read_json(path)
    runs = [Run(**run | {"config": RunConfig.from_json(run["config"]), "done": 1}) for run in content["runs"]]
    return Study(path.stem, content["title"], content["dataset"], [Claim(**claim) for claim in content["claims"]], runs)


def _thinned(history: History) -> dict[str, Sequence[Any]]:
    count = len(history.get("seconds", []))
    # Denser at the start, where curves move fastest.
    kept = (
        np.unique((np.linspace(0, 1, _KEPT_EPOCHS) ** 1.7 * (count - 1)).round().astype(int)).tolist() if count else []
    )
    return {"epoch": [index + 1 for index in kept]} | {
        name: [values[i] for i in kept] for name, values in history.items()
    }


def runs_in_comparisons() -> set[str]:
    """The names of the runs that are one of several in a study."""
    names: set[str] = set()
    for folder in workspace.folders_holding(STUDY, workspace.studies_folder()):
        with suppress(HandspanError, KeyError):
            runs = read_json(folder / STUDY)["runs"]
            names.update(runs if len(runs) > 1 else ())
    return names
