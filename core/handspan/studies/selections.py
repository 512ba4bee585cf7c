"""Any runs as one study, whichever studies they came from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from handspan import workspace
from handspan.errors import HandspanError
from handspan.studies.definitions import beats
from handspan.studies.records import Study, find_study
from handspan.training.runs import Run, read_run


def by_variant(runs: Iterable[Run]) -> list[list[Run]]:
    """Runs are of one variant if they differ only in split, fold and seed."""
    groups: dict[tuple[str, ...], dict[tuple[str, int, int], Run]] = {}
    for run in runs:
        if config := run.config:
            key = (
                config.recipe.model_dump_json(),
                config.dataset_fingerprint,
                config.family_version,
                config.init_digest,
            )
            groups.setdefault(key, {}).setdefault((config.split, config.fold, config.seed), run)
    return [list(group.values()) for group in groups.values()]


def study_of(runs: Iterable[Run]) -> Study:
    """The first variant is the baseline. Runs that are all of one variant are compared with each other."""
    if not (groups := by_variant(runs)):
        raise HandspanError("None of those runs can be read.")
    if len(groups) == 1:
        groups = [[run] for run in groups[0]]
    names = _names(groups)
    renamed = [_renamed(run, name) for name, group in zip(names, groups, strict=True) for run in group]
    datasets = " and ".join(dict.fromkeys(Path(run.config.dataset).name for run in renamed if run.config))
    return Study("chosen", "Chosen runs", datasets, [beats(x, names[0]) for x in names[1:]], renamed, origin="chosen")


def find_comparison(names: list[str]) -> Study:
    """Of studies and runs by name. One study keeps its own claims."""
    runs = []
    for name in names:
        if study := find_study(name):
            if len(names) == 1:
                return study
            runs += study.runs
        elif workspace.is_safe_name(name) and (workspace.runs_folder() / name).is_dir():
            runs.append(read_run(workspace.runs_folder() / name))
        else:
            raise HandspanError(f"There is no study or run called {name!r}; see handspan list.")
    return study_of(runs)


def with_other_splits(study: Study, studies: Iterable[Study]) -> Study:
    """With the runs of the same variants on the same data that other studies made on other splits."""
    own = {run.config.recipe.name: run.config for run in study.runs if run.config}
    splits = {*study.splits, "all"}
    extra = {
        run.name: run
        for other in studies
        if other.origin == study.origin and not splits.issuperset(other.splits)
        for run in other.runs
        if (config := run.config)
        and config.split not in splits
        and (twin := own.get(config.recipe.name))
        and twin.dataset_fingerprint == config.dataset_fingerprint
        and (twin.family_version, twin.init_digest, twin.recipe)
        == (config.family_version, config.init_digest, config.recipe)
    }
    return replace(study, runs=[*study.runs, *extra.values()]) if extra else study


def _names(groups: list[list[Run]]) -> list[str]:
    """Namesakes are told apart by the first thing that differs."""
    firsts = [(group[0], group[0].config) for group in groups if group[0].config]
    names = [config.recipe.name for _, config in firsts]
    for marks in (
        [Path(config.dataset).name for _, config in firsts],
        [f"{config.recipe.epochs} epochs" for _, config in firsts],
        [
            f"{c.split} fold {c.fold}, seed {c.seed}" if len(g) == 1 else ""
            for (_, c), g in zip(firsts, groups, strict=True)
        ],
        [f"#{index + 1}" for index in range(len(firsts))],
    ):
        kinds = Counter(name for name, _ in set(zip(names, marks, strict=True)))
        names = [f"{x} ({mark})" if kinds[x] > 1 and mark else x for x, mark in zip(names, marks, strict=True)]
    return names


def _renamed(run: Run, name: str) -> Run:
    assert run.config
    recipe = run.config.recipe.model_copy(update={"name": name})
    return replace(run, config=run.config.model_copy(update={"recipe": recipe}))
