"""A study's variants on one split: their means on the folds that they share, and their paired differences."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from handspan.datasets import TESTED_ON
from handspan.errors import HandspanError
from handspan.networks import Recipe, completed, preset
from handspan.networks.mlp import PUBLISHED
from handspan.networks.recipes import flattened
from handspan.studies import intervals
from handspan.studies.definitions import DATA_SETTINGS
from handspan.studies.intervals import ALPHA, Cell, Interval
from handspan.studies.records import Study
from handspan.training.metrics import unpacked
from handspan.training.runs import Run

ERROR_RATE = "character_error_rate"
SCORES = (ERROR_RATE, "accuracy", "top1")  # what variants can be ranked by; the default is the first that all have
_SHARES = (*SCORES, "exact", "top5", "macro_f1", "declined")
FIGURES = (*_SHARES, "mse", "loss", "seconds", "parameters")
_FAILED = ("diverged", "crashed", "damaged")


def figure_of(run: Run, figure: str) -> Any:
    return (run.test or {}).get(figure, run.result.get(figure))


def least_honest(runs: Iterable[Run]) -> str | None:
    """Whom a mean over these runs speaks for: no more than any one of them does."""
    return max({run.tested_on for run in runs if run.tested_on}, key=list(TESTED_ON).index, default=None)


class Comparison:
    def __init__(self, study: Study, split: str, score: str = "") -> None:
        self.study, self.split = study, split
        self.planned = {variant: runs for variant in study.variants if (runs := study.runs_of(variant, split))}
        finished = {
            variant: cells
            for variant, runs in self.planned.items()
            if (cells := {_cell(run): run for run in runs if run.state == "finished"})
        }
        # A variant whose runs fail must not take those folds from the others.
        sound = [variant for variant in finished if not any(run.state in _FAILED for run in self.planned[variant])]
        self.shared: set[Cell] = set.intersection(*[set(finished[v]) for v in sound or finished] or [set()])
        self.ranked = {variant for variant, cells in finished.items() if self.shared and self.shared <= cells.keys()}
        self.runs = {
            variant: {cell: run for cell, run in cells.items() if cell in self.shared or variant not in self.ranked}
            for variant, cells in finished.items()
        }
        self.left_out = sum(map(len, finished.values())) - len(self.counted)
        tests = [run.test for run in self.counted if run.test]
        self.scores = [name for name in SCORES if tests and all(name in test for test in tests)]
        if score and self.scores and score not in self.scores:
            raise HandspanError(f"Not all of these runs have {score}; they have {', '.join(self.scores)}.")
        self.score = score or next(iter(self.scores), "accuracy")
        self.tested_on = least_honest(self.counted)

    @cached_property
    def counted(self) -> list[Run]:
        return [run for cells in self.runs.values() for run in cells.values()]

    @property
    def is_spelling(self) -> bool:
        return ERROR_RATE in self.scores

    def values(self, variant: str, figure: str) -> dict[Cell, float]:
        found = ((cell, figure_of(run, figure)) for cell, run in self.runs.get(variant, {}).items())
        return {cell: value for cell, value in found if value is not None}

    def level(self, variant: str, figure: str, alpha: float = ALPHA) -> Interval | None:
        if not (values := self.values(variant, figure)):
            return None
        runs = {cell: self.runs[variant][cell] for cell in values}
        ratio = 0 if figure == "seconds" else _test_ratio(runs.values())  # time does not depend on who was learned from
        if figure not in _SHARES:
            return intervals.over_runs(values, ratio, alpha).within(0, np.inf)
        return intervals.of_share(values, {cell: _size(run) for cell, run in runs.items()}, ratio, alpha)

    def lead(self, variant: str, rival: str, alpha: float = ALPHA) -> Interval | None:
        """By how much `variant` is the better, paired by fold and seed."""
        if not (gaps := self._gaps(variant, rival)):
            return None
        pairs = {cell: (self.runs[variant][cell], self.runs[rival][cell]) for cell in gaps}
        disagreement = fmean(_disagreement(seeds, self.score) for seeds in intervals.by_fold(pairs))
        sizes = {cell: min(map(_size, pair)) for cell, pair in pairs.items()}
        ratio = _test_ratio([run for pair in pairs.values() for run in pair])
        return intervals.of_difference(gaps, disagreement, sizes, ratio, alpha)

    def folds_won(self, variant: str, rival: str) -> tuple[int, int]:
        """On how many folds `variant` is the better, and on how many the worse."""
        gaps = [round(fmean(seeds), 4) for seeds in intervals.by_fold(self._gaps(variant, rival))]
        return sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)

    def _gaps(self, variant: str, rival: str) -> dict[Cell, float]:
        better, worse = (rival, variant) if self.score == ERROR_RATE else (variant, rival)
        own, other = self.values(better, self.score), self.values(worse, self.score)
        return {cell: own[cell] - other[cell] for cell in own if cell in other}

    def leads_over(self, baseline: str) -> dict[str, Interval]:
        """The best first. The intervals hold all together at 95% (Bonferroni)."""
        others = [variant for variant in self.study.variants if variant != baseline]
        leads = {variant: lead for variant in others if (lead := self.lead(variant, baseline, ALPHA / len(others)))}
        return dict(sorted(leads.items(), key=lambda item: -item[1].mean))

    def by(self, table: str, variant: str) -> dict[str, float]:
        """Its score for each of `per_signer` or `per_class`, over all its runs."""
        figure = "recall" if table == "per_class" and self.score != "top1" else self.score
        sums: dict[str, float] = defaultdict(float)
        counts: dict[str, int] = defaultdict(int)
        for run in self.runs.get(variant, {}).values():
            for name, row in (run.test or {}).get(table, {}).items():
                name = self._signer(name, run) if table == "per_signer" else name
                sums[name] += row[figure] * row["samples"]
                counts[name] += row["samples"]
        return {name: sums[name] / count for name, count in counts.items() if count}

    def _signer(self, name: str, run: Run) -> str:
        assert run.config
        return f"{name}, fold {run.config.fold}" if name in self._repeated_names else name or "unnamed"

    @cached_property
    def _repeated_names(self) -> set[str]:
        """Erased signers are numbered run by run, so two folds that leave out different people may use one name."""
        runs = [run for run in self.counted if self.split == "signer"]
        places = {(name, _cell(run)[0]) for run in runs for name in (run.test or {}).get("per_signer", ())}
        return {name for name, count in Counter(name for name, _ in places).items() if count > 1}

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """One for each variant, the best first. A figure that no run gave is None."""
        sign = 1 if self.score == ERROR_RATE else -1
        rows = map(self._row, self.planned)
        return sorted(rows, key=lambda row: (not row["ranked"], row[self.score] is None, sign * (row[self.score] or 0)))

    def _row(self, variant: str) -> dict[str, Any]:
        runs, states = self.runs.get(variant, {}), Counter(run.state for run in self.planned[variant])
        row: dict[str, Any] = {"name": variant, "split": self.split, "tested_on": least_honest(runs.values())}
        row |= {"runs": len(runs), "folds": len({fold for fold, _ in runs}), "ranked": variant in self.ranked}
        for figure in FIGURES[:-1]:
            found = self.level(variant, figure)
            row[figure] = found.mean if found else None
            row[f"{figure}_interval"] = [found.low, found.high] if found and found.is_known else None
        for count in ("parameters", "train_samples", "samples"):
            row[count] = round(np.mean([*values.values()])) if (values := self.values(variant, count)) else None
        row["published_accuracy"], row["published_seconds"] = _published(self.study.recipes[variant])
        return row | {"diverged": states["diverged"], "crashed": states["crashed"] + states["damaged"]}

    @cached_property
    def cautions(self) -> list[str]:
        """What makes these variants less than alike."""
        rows = [row for row in self.rows if row["runs"]]
        notes = []
        if len(rows) > 1 and not self.shared:
            notes.append(
                "No fold and seed is shared by all of these, so each mean is over its own runs: do not rank them."
            )
        elif unranked := [row["name"] for row in rows if not row["ranked"]]:
            notes.append(f"Not ranked, since some of their runs failed: {', '.join(unranked)}.")
        if self.left_out:
            notes.append(f"Only folds and seeds that every variant has finished count; runs left out: {self.left_out}.")
        for count, verb in (("train_samples", "trained"), ("samples", "tested")):
            sizes = {row[count]: row["name"] for row in rows if row["ranked"] and row[count]}
            if len(sizes) > 1:
                most, least = max(sizes), min(sizes)
                notes.append(
                    f"The variants were {verb} on different samples: {most:,} for {sizes[most]}, "
                    f"and {least:,} for {sizes[least]}."
                )
        if len(kinds := {row["tested_on"]: row["name"] for row in rows if row["tested_on"]}) > 1:
            notes.append("They were not tested alike: " + "; ".join(f"{v} on {k}" for k, v in kinds.items()) + ".")
        return notes


def comparisons_of(study: Study, score: str = "") -> list[Comparison]:
    """For each split with a finished run, the one that says most about a stranger first."""
    order = ("signer", "official", "random", "all")
    found = (Comparison(study, split, score) for split in order if split in study.splits)
    return [comparison for comparison in found if comparison.runs]


def _cell(run: Run) -> Cell:
    assert run.config
    return (run.config.dataset_fingerprint, run.config.fold), run.config.seed


def _size(run: Run) -> int:
    """Neighbouring frames of one take are one piece of evidence."""
    return figure_of(run, "takes") or figure_of(run, "samples")


def _test_ratio(runs: Collection[Run]) -> float:
    return sum(figure_of(run, "samples") for run in runs) / sum(figure_of(run, "train_samples") for run in runs)


def _disagreement(seeds: list[tuple[Run, Run]], score: str) -> float:
    """The mean square of a sample's difference between two variants, once that is averaged over the seeds."""
    tests = [(first.test or {}, second.test or {}) for first, second in seeds]
    sizes = {test["samples"] for pair in tests for test in pair}
    if len(sizes) == 1 and all(score in test.get("hits", ()) for pair in tests for test in pair):
        hits = np.array([[unpacked(test["hits"][score], *sizes) for test in pair] for pair in tests]).mean(0)
        return float(np.square(hits[0] - hits[1]).mean())
    # Without each sample's outcome, as if the two erred independently, which makes the interval wider.
    first, second = np.array([[test[score] for test in pair] for pair in tests]).mean(0).clip(0, 1)
    return float(first * (1 - second) + second * (1 - first))


def _published(recipe: Recipe) -> tuple[float | None, int | None]:
    """Only for the published network, trained in the published way."""
    if recipe.name not in PUBLISHED:
        return None, None
    own, original = flattened(recipe), flattened(completed(preset(recipe.name)))
    is_same = all(own.get(name) == value for name, value in original.items() if name not in ("epochs", *DATA_SETTINGS))
    return PUBLISHED[recipe.name] if is_same else (None, None)
