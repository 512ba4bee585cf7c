"""From a definition to the runs that it needs."""

import hashlib
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from handspan import workspace
from handspan.datasets import DEFAULT_DATASET, default_split, fold_count, open_dataset, split_dataset
from handspan.errors import HandspanError
from handspan.models.config import RunConfig, slug
from handspan.networks import Recipe, varied
from handspan.storage import write_json
from handspan.studies.definitions import DATA_SETTINGS, Definition, Plan
from handspan.studies.records import STUDY, Study
from handspan.training.runs import create_run, plan_run

MAX_RUNS = 10_000


def plan_runs(definition: Definition) -> list[RunConfig]:
    """In an order that completes one comparison, every variant on a fold, before it starts the next."""
    plan = definition.plan
    name, count = Counter(variant.name for variant in definition.variants).most_common(1)[0]
    if count > 1:
        raise HandspanError(f"Two variants are called {name}; give each its own name.")
    if plan.epochs and any("epochs" in point for sweep in definition.sweeps for point in sweep.points.values()):
        raise HandspanError("This study sweeps epochs, so it cannot also be given one number of epochs.")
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
    recipes = _on_the_same_data(recipes) if definition.evens_data else recipes
    firsts = [plan_run(recipe, dataset, *folds[0]) for recipe in recipes]
    return [
        first.model_copy(update={"split": split, "fold": fold, "seed": seed})
        for split, fold in folds
        for seed in range(plan.seeds)
        for first in firsts
    ]


def _on_the_same_data(recipes: list[Recipe]) -> list[Recipe]:
    """Otherwise one that trains again with its validation part would have seen more than one that does not."""
    same = {name: max(getattr(recipe, name) for recipe in recipes) for name in DATA_SETTINGS}
    return [varied(recipe, **same) for recipe in recipes]


def create_study(definition: Definition, publish_as: str = "") -> Path:
    """The same definition gives the same folder, so repeating a command resumes its study."""
    configs = plan_runs(definition)
    runs = [create_run(config).name for config in configs]
    digest = hashlib.sha256(" ".join([definition.title, *runs]).encode()).hexdigest()[:8]
    folder = workspace.studies_folder() / slug(definition.title, Path(configs[0].dataset).name, digest)
    folder.mkdir(parents=True, exist_ok=True)
    about = {"claims": [*map(asdict, definition.claims)], "sweeps": [*map(asdict, definition.sweeps)]}
    content = {"title": definition.title, "dataset": configs[0].dataset, **about, "runs": runs}
    write_json(folder / STUDY, content | {"publish_as": publish_as})
    return folder


def definition_of(study: Study) -> Definition:
    """To train it again, on its dataset as that is now."""
    configs = [run.config for run in study.runs if run.config]
    if not configs:
        raise HandspanError(f"None of the runs of {study.name} can be read.")
    try:
        data = configs[0].open_dataset().address  # it may have been renamed
    except HandspanError:
        data = study.dataset
    folds, seeds = (1 + max(getattr(config, name) for config in configs) for name in ("fold", "seed"))
    plan = Plan(data=data, split=",".join(study.splits), folds=folds, seeds=seeds)
    return Definition(study.title, [*study.recipes.values()], study.claims, plan, study.sweeps, evens_data=False)


def create_final_training(study: Study, variant: str, name: str) -> Path:
    """A study of one run: that variant on all the data, which is published as `name` when it finishes."""
    from handspan.models.publishing import free_place

    name, plan = free_place(name).name, Plan(data=definition_of(study).plan.data, split="all", seeds=1)
    return create_study(Definition(name, [study.recipes[variant]], plan=plan), publish_as=name)
