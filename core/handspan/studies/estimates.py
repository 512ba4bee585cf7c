"""How long a study will take, from a few real steps of its variants."""

import time
from collections import Counter
from functools import partial
from itertools import islice

from handspan import workspace
from handspan.datasets import Dataset, fold_count
from handspan.devices import choose_device
from handspan.errors import HandspanError
from handspan.models.config import RESULT, RunConfig
from handspan.networks import Recipe, build_network, varied
from handspan.studies.placement import Placement, has_accelerator, place
from handspan.training.batches import epoch_size
from handspan.training.loop import Fit
from handspan.training.objectives import objective_for
from handspan.workers import Crashed, run_tasks

_TIMED_IN_A_FAMILY = 3  # its other variants are taken to be like the slowest of these


def estimate_seconds(configs: list[RunConfig], device: str = "auto") -> float:
    """Wall time for the runs that are not finished yet."""
    waiting = [config for config in configs if not (workspace.runs_folder() / config.name / RESULT).exists()]
    if not waiting:
        return 0
    if not has_accelerator():
        return _estimate(waiting, device)
    # In a worker, or the caller would keep a context on the GPU. On ZeroGPU torch only pretends to have one here,
    # and any optimiser's step raises; a fresh process sees what the study's own will.
    ((_, seconds),) = run_tasks(partial(_estimate, device=device), [waiting], jobs=1)
    if isinstance(seconds, Crashed):
        raise HandspanError("A trial step took its process down; these runs may need more memory than there is.")
    return seconds


def _estimate(configs: list[RunConfig], device: str) -> float:
    dataset = configs[0].open_dataset()
    trained = {
        split: len(dataset) * (1 if split == "all" else 1 - 1 / max(2, fold_count(dataset.samples, split)))
        for split in {config.split for config in configs}
    }
    per_unit: dict[str, float] = {}  # for a sample, or for an epoch
    timed: dict[str, list[float]] = {}
    placements: dict[str, Placement] = {}
    seconds: dict[Placement, float] = {}
    for config in configs:
        recipe = config.recipe
        if recipe.name not in per_unit:
            placements[recipe.name], others = place(recipe, device), timed.setdefault(recipe.family, [])
            if is_timed := len(others) < _TIMED_IN_A_FAMILY:
                timer = _seconds_per_sample if _is_plain(recipe) else _seconds_per_epoch
                others.append(timer(config, dataset, placements[recipe.name].device))
            per_unit[recipe.name] = others[-1] if is_timed else max(others)
        epochs = recipe.epochs * (2 if recipe.refit or config.split == "all" else 1)
        size = epoch_size(recipe, round(trained[config.split]), len(config.labels))
        units = epochs * size if _is_plain(recipe) else recipe.epochs
        placement = placements[recipe.name]
        seconds[placement] = seconds.get(placement, 0) + 0.3 + units * per_unit[recipe.name]
    runs = Counter(placements[config.recipe.name] for config in configs)
    # The workers take a few seconds to start.
    return sum(4 + total / min(placement.jobs(), runs[placement]) for placement, total in seconds.items())


def _is_plain(recipe: Recipe) -> bool:
    """Its epoch is so many samples, each as quick as the next."""
    return recipe.task.objective == "classification"


def _seconds_per_epoch(config: RunConfig, dataset: Dataset, device: str) -> float:
    network, objective = build_network(config.recipe, len(config.labels)), objective_for(config.recipe, dataset)
    fit = Fit(network, objective, dataset.samples, [], choose_device(device))
    started = time.perf_counter()
    steps = [fit.step(*batch).cpu() for batch in islice(fit.batches, 8)]
    return (time.perf_counter() - started) / len(steps) * len(fit.batches)


def _seconds_per_sample(config: RunConfig, dataset: Dataset, device: str) -> float:
    recipe = config.recipe
    size = min(len(dataset), 2 if recipe.task.input.pixels else recipe.batch_size)
    trial = varied(recipe, batch_size=max(2, size), balanced=False)
    network = build_network(recipe, len(config.labels))
    fit = Fit(network, objective_for(trial, dataset), dataset.samples[:size], [], choose_device(device))
    timings: list[float] = []
    while len(timings) < 2 or (len(timings) < 6 and sum(timings) < 0.2):
        started = time.perf_counter()
        fit.step(*next(iter(fit.batches))).cpu()
        timings.append(time.perf_counter() - started)
    return min(timings) / size
