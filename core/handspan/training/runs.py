"""A run is a folder, named after what it trains, so that asking for the same run again finds it."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from handspan import workspace
from handspan.datasets import Dataset, default_split, split_dataset
from handspan.errors import HandspanError
from handspan.models.config import CONFIG, RESULT, RunConfig, read_config
from handspan.networks import Recipe, completed, family, varied
from handspan.networks.registry import code_version, origins
from handspan.processes import is_owned
from handspan.storage import read_json

PROGRESS = "progress.json"

History = dict[str, list[float]]  # a figure's name -> its value after each epoch
State = Literal["queued", "running", "finished", "interrupted", "cancelled", "diverged", "crashed", "damaged"]


def plan_run(recipe: Recipe, dataset: Dataset, split: str | None = None, fold: int = 0, seed: int = 0) -> RunConfig:
    """Checks all that can be checked before training starts."""
    # Not above: reading runs loads no torch.
    from handspan.networks.parts import Adapting, Augmenting
    from handspan.training.objectives import objective_for
    from handspan.training.pretrained import open_pretrained

    network, objective = family(recipe.family), objective_for(recipe, dataset)
    labels, recipe = objective.labels(), objective.planned_recipe()
    if recipe.augment and not issubclass(network, Augmenting):
        raise HandspanError(f"The family {recipe.family} has no augmentation; set augment to false.")
    if recipe.freeze and not recipe.init:
        raise HandspanError("Only an encoder that has been trained can be frozen; name a model to start from (init).")
    if not dataset.is_complete:
        raise HandspanError(f"The import of {dataset.name} has not finished; repeat it, and it will resume.")
    if not 0 <= seed < 2**32:
        raise HandspanError("The seed must be from 0 to 4294967295.")
    split = split or default_split(dataset.samples)
    split_dataset(dataset.samples, split, fold)
    start = open_pretrained(recipe.init) if recipe.init else None
    parent = start.config if start else None
    settings = network.settings_for(dataset, start.weights if start else {}) if issubclass(network, Adapting) else {}
    if parent and parent.recipe.family == recipe.family:
        settings |= parent.recipe.settings  # or its weights would not fit
    # A path must hold from any folder.
    init = str(Path(recipe.init).resolve()) if start and Path(recipe.init).exists() else recipe.init
    return RunConfig(
        recipe=completed(varied(recipe, init=init, **settings | recipe.settings)),
        family_version=code_version(recipe.family),
        init_digest=start.digest if start else "",
        terms=parent.terms if parent else "",
        family_origin=origins.get(recipe.family, ""),
        labels=labels,
        dataset=dataset.address,
        dataset_version=dataset.version,
        dataset_fingerprint=dataset.fingerprint,
        trackers=dataset.trackers,
        split=split,
        fold=fold,
        seed=seed,
    )


def create_run(config: RunConfig) -> Path:
    folder = workspace.runs_folder() / config.name
    folder.mkdir(parents=True, exist_ok=True)
    config.save(folder)
    return folder


@dataclass(frozen=True)
class Run:
    name: str
    state: State
    config: RunConfig | None = None  # None if it is damaged
    history: History = field(default_factory=dict)
    result: dict[str, Any] = field(default_factory=dict)
    done: float = 0  # the share of its epochs
    message: str = ""
    folder: Path | None = None  # None for bundled results, which have no weights

    @property
    def test(self) -> dict[str, Any] | None:
        return self.result.get("test")

    @property
    def tested_on(self) -> str | None:
        """Whom its score speaks for: a key of `TESTED_ON`. Format 1 did not record that."""
        if not (self.test and self.config):
            return None
        by_split = {
            "signer": "unknown signers" if self.config.recipe.init else "unseen signers",
            "random": "same signers",
        }
        return self.test.get("tested_on") or by_split.get(self.config.split, "unknown signers")


def read_run(folder: Path) -> Run:
    """Never raises: one bad folder must not hide the others."""
    try:
        if (folder / RESULT).exists():
            return _finished_run(folder, (folder / RESULT).stat().st_mtime_ns)
        config = read_config(folder)
        if not (folder / PROGRESS).exists():
            return Run(folder.name, "queued", config, folder=folder)
        progress = read_json(folder / PROGRESS)
        if progress["state"] == "running" and not is_owned(folder):
            if (folder / RESULT).exists():  # it finished just now
                return read_run(folder)
            progress["state"] = "interrupted"
        return Run(folder.name, config=config, folder=folder, **progress)
    except (HandspanError, OSError, KeyError, TypeError) as error:
        message = str(error) if isinstance(error, HandspanError) else f"{folder} is damaged."
        return Run(folder.name, "damaged", message=message, folder=folder)


@lru_cache(maxsize=2**14)
def _finished_run(folder: Path, modified: int) -> Run:
    result = read_json(folder / RESULT)
    return Run(folder.name, "finished", read_config(folder), result.pop("history"), result, 1, folder=folder)


def list_runs() -> list[Run]:
    """The newest first."""
    folders = workspace.folders_holding(CONFIG, workspace.runs_folder())
    return [read_run(folder) for folder in sorted(folders, key=lambda folder: -folder.stat().st_mtime)]
