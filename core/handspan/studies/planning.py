"""From a definition to the runs that it needs."""

import hashlib
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from handspan import workspace
from handspan.datasets import DEFAULT_DATASET, default_split, fold_count, open_dataset, split_dataset
from handspan.errors import HandspanError
from handspan.models.config import RunConfig, slug
from handspan.networks import build_network, varied
from handspan.storage import write_json
from handspan.studies.definitions import Definition
from handspan.studies.records import STUDY
from handspan.training.runs import create_run, plan_run, read_run

MAX_RUNS = 10_000


def plan_runs(definition: Definition) -> list[RunConfig]:
    """In an order that completes one comparison, every variant on a fold, before it starts the next."""
    plan = definition.plan
    name, count = Counter(variant.name for variant in definition.variants).most_common(1)[0]
    if count > 1:
        raise HandspanError(f"Two variants are called {name}; give each its own name.")
    dataset = open_dataset(plan.data or DEFAULT_DATASET)
    splits = [split.strip().lower() for split in plan.split.split(",") if split.strip()]
    folds = []
    for split in dict.fromkeys(splits or [default_split(dataset.samples)]):
        available = fold_count(dataset.samples, split)
        for fold in range(min(plan.folds or available, available)):
            split_dataset(dataset.samples, split, fold)
            folds.append((split, fold))
    if len(folds) * plan.seeds * len(definition.variants) > MAX_RUNS:
        raise HandspanError(f"That is more than the limit of {MAX_RUNS:,} runs in a study.")
    recipes = [varied(variant, epochs=plan.epochs or variant.epochs) for variant in definition.variants]
    firsts = [plan_run(recipe, dataset, *folds[0]) for recipe in recipes]
    return [
        first.model_copy(update={"split": split, "fold": fold, "seed": seed})
        for split, fold in folds
        for first in firsts
        for seed in range(plan.seeds)
    ]


def create_study(definition: Definition) -> Path:
    """The same definition gives the same folder, so repeating a command resumes its study."""
    configs = plan_runs(definition)
    runs = [create_run(config).name for config in configs]
    digest = hashlib.sha256(" ".join([definition.title, *runs]).encode()).hexdigest()[:8]
    folder = workspace.studies_folder() / slug(definition.title, Path(configs[0].dataset).name, digest)
    folder.mkdir(parents=True, exist_ok=True)
    claims = [asdict(claim) for claim in definition.claims]
    write_json(
        folder / STUDY, {"title": definition.title, "dataset": configs[0].dataset, "claims": claims, "runs": runs}
    )
    return folder


def estimate_seconds(configs: list[RunConfig], jobs: int, device: str = "auto") -> float:
    """Wall time for the runs that are not finished yet, from a few real steps of each variant."""
    waiting = [config for config in configs if read_run(workspace.runs_folder() / config.name).state != "finished"]
    if not waiting:
        return 0
    from handspan.devices import choose_device
    from handspan.training.batches import epoch_size
    from handspan.training.loop import Fit
    from handspan.training.objectives import objective_for

    dataset = waiting[0].open_dataset()
    per_sample: dict[str, float] = {}
    total = 0.0
    for config in waiting:
        recipe = config.recipe
        if recipe.name not in per_sample:
            network = build_network(recipe, len(config.labels))
            size = min(len(dataset), 2 if recipe.task.input.pixels else recipe.batch_size)
            trial = varied(recipe, batch_size=max(2, size), balanced=False)
            fit = Fit(network, objective_for(trial, dataset), dataset.samples[:size], [], choose_device(device))
            timings: list[float] = []
            while len(timings) < 2 or (len(timings) < 8 and sum(timings) < 0.5):
                started = time.perf_counter()
                fit.step(*next(iter(fit.batches))).cpu()
                timings.append(time.perf_counter() - started)
            per_sample[recipe.name] = min(timings) / size
        trained = len(dataset) * (1 - 1 / max(2, fold_count(dataset.samples, config.split)) * (config.split != "all"))
        fits = 2 if recipe.refit or config.split == "all" else 1
        total += (
            0.3
            + fits * recipe.epochs * epoch_size(recipe, round(trained), len(config.labels)) * per_sample[recipe.name]
        )
    return 4 + total / min(jobs, len(waiting))  # the workers take a few seconds to start
