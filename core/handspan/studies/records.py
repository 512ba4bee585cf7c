"""Reading studies: folders in the workspace, and results kept as one file, as the bundled ones are."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from handspan import workspace
from handspan.errors import HandspanError
from handspan.models.config import RunConfig, read_config
from handspan.networks import Recipe
from handspan.processes import is_owned
from handspan.storage import FORMAT, read_json, write_atomically
from handspan.studies.definitions import Claim, Sweep
from handspan.training.runs import History, Run, read_run

STUDY, CANCEL, RESULTS = "study.json", "cancel", "results.json.gz"
MAX_RESULTS_BYTES = 2**30
_BUNDLED = ("letters-controlled", "letters", "encoder")  # the dashboard opens with the first
_KEPT_EPOCHS = 30
_FAILED = ("crashed", "damaged")


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    dataset: str
    claims: list[Claim]
    runs: list[Run]
    folder: Path | None = None  # None for kept results
    sweeps: list[Sweep] = field(default_factory=list)
    publish_as: str = ""  # the name that its one run gets in the demo, once finished
    origin: Literal["trained here", "bundled", "loaded", "chosen"] = "trained here"

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        return {run.config.recipe.name: run.config.recipe for run in self.runs if run.config}

    @property
    def variants(self) -> list[str]:
        return list(self.recipes)

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(split for _, split in self._grouped))

    @property
    def finished(self) -> int:
        return sum(run.state == "finished" for run in self.runs)

    @property
    def waiting(self) -> list[Run]:
        """What resuming would train. A run that diverged would only diverge again."""
        return [run for run in self.runs if run.config and run.state not in ("finished", "diverged")]

    @property
    def done(self) -> float:
        """A run that has had its last epoch has still to be tested and saved."""
        left = sum(1 - min(run.done, 0.95) for run in self.waiting if run.state not in _FAILED)
        return 1 - left / len(self.runs)

    @cached_property
    def state(self) -> Literal["running", "finished", "cancelled", "interrupted"]:
        if self.folder is None or (self.finished == len(self.runs) and not self.publish_as):
            return "finished"
        if is_owned(self.folder):
            return "running"
        # They may have ended between being read and that question.
        waiting = (read_run(run.folder) for run in self.waiting if run.folder)
        if all(run.state in ("finished", "diverged", *_FAILED) for run in waiting):
            return "finished" if all(run.state in _FAILED for run in self.waiting) else "running"
        return "cancelled" if (self.folder / CANCEL).exists() else "interrupted"

    def runs_of(self, variant: str, split: str) -> list[Run]:
        return self._grouped.get((variant, split), [])

    @cached_property
    def _grouped(self) -> dict[tuple[str, str], list[Run]]:
        groups = defaultdict(list)
        for run in self.runs:
            if run.config:
                groups[run.config.recipe.name, run.config.split].append(run)
        return dict(groups)


def _study(name: str, content: dict[str, Any], runs: list[Run], **more: Any) -> Study:
    claims, sweeps = [Claim(**c) for c in content["claims"]], [Sweep(**s) for s in content.get("sweeps", [])]
    return Study(name, content["title"], content["dataset"], claims, runs, sweeps=sweeps, **more)


def _member(folder: Path) -> Run:
    """One whose result is damaged can be trained again, if its config is whole."""
    if (run := read_run(folder)).state == "damaged":
        with suppress(HandspanError):
            return replace(run, config=read_config(folder))
    return run


def read_study(folder: Path) -> Study:
    if (folder / RESULTS).exists():
        return _read_results(folder / RESULTS, (folder / RESULTS).stat().st_mtime_ns)
    content, parent = read_json(folder / STUDY), workspace.runs_folder()
    try:
        runs = [_member(parent / name) for name in content["runs"]]
        return _study(folder.name, content, runs, folder=folder, publish_as=content.get("publish_as", ""))
    except (KeyError, TypeError) as error:
        raise HandspanError(f"{folder / STUDY} is damaged.") from error


def list_studies() -> tuple[list[Study], list[str]]:
    """The workspace's studies, newest first, and what is wrong with any that cannot be read."""
    studies, problems = [], []
    files = [file for name in (STUDY, RESULTS) for file in workspace.studies_folder().glob(f"*/{name}")]
    for file in sorted(files, key=lambda file: -file.stat().st_mtime):
        try:
            studies.append(read_study(file.parent))
        except HandspanError as error:
            problems.append(str(error))
    return studies, problems


def bundled_studies() -> list[Study]:
    files = (workspace.BUNDLED_STUDIES / f"{title}.json.gz" for title in _BUNDLED)
    return [_read_results(file, 0) for file in files if file.exists()]


def find_study(name: str) -> Study | None:
    """One in the workspace or a bundled one by its name, or kept results by their path."""
    folder = workspace.studies_folder() / name
    if workspace.is_safe_name(name) and any((folder / file).exists() for file in (STUDY, RESULTS)):
        return read_study(folder)
    if name.endswith((".json", ".json.gz")) and Path(name).is_file():
        return _read_results(Path(name), Path(name).stat().st_mtime_ns)
    return next((study for study in bundled_studies() if study.name == name), None)


def results_json(study: Study) -> bytes:
    """Everything but the weights, with the curves thinned."""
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
    about = {"claims": [*map(asdict, study.claims)], "sweeps": [*map(asdict, study.sweeps)]}
    content = {"format": FORMAT, "title": study.title, "dataset": study.dataset, **about, "runs": runs}
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()


def keep_results(study: Study, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = results_json(study)
    write_atomically(path, gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def parse_results(text: bytes, name: str, origin: str = "loaded") -> Study:
    try:
        content = json.loads(text)
        if content["format"] > FORMAT:
            raise HandspanError(f"{name} was saved by a newer Handspan; upgrade to open it.")
        runs = [
            Run(run["name"], run["state"], RunConfig.from_json(run["config"]), run["history"], run["result"], 1)
            for run in content["runs"]
        ]
        return _study(name, content, runs, origin=origin)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise HandspanError(f"{name} is damaged, or is not a study's results.") from error


@lru_cache(maxsize=64)
def _read_results(path: Path, modified: int) -> Study:
    name = path.parent.name if path.name == RESULTS else path.name.removesuffix(".gz").removesuffix(".json")
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            text = file.read(MAX_RESULTS_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise HandspanError(f"{path} is damaged.") from error
    return parse_results(text, name, "bundled" if path.parent == workspace.BUNDLED_STUDIES else "loaded")


def _thinned(history: History) -> dict[str, Sequence[Any]]:
    count = len(history.get("seconds", []))
    if "epoch" in history or not count:
        return dict(history)
    # Denser at the start, where curves move fastest.
    kept = np.unique((np.linspace(0, 1, _KEPT_EPOCHS) ** 1.7 * (count - 1)).round().astype(int)).tolist()
    return {"epoch": [index + 1 for index in kept]} | {
        name: [values[i] for i in kept] for name, values in history.items() if len(values) == count
    }


def runs_in_comparisons() -> set[str]:
    """The names of the runs that are one of several in a study, or that were trained to be published."""
    names: set[str] = set()
    for folder in workspace.folders_holding(STUDY, workspace.studies_folder()):
        with suppress(HandspanError, KeyError):
            content = read_json(folder / STUDY)
            names.update(content["runs"] if len(content["runs"]) > 1 or content.get("publish_as") else ())
    return names
