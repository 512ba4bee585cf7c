"""Means, paired differences and verdicts.

Seeds on one fold share its test samples, so they are not separate evidence about new signers. They are averaged
first, and the interval is Student's t over folds. With one fold it is over seeds, and speaks of that fold alone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from handspan.networks.mlp import PUBLISHED
from handspan.studies.definitions import Claim
from handspan.studies.records import Study
from handspan.training.runs import Run

FIGURES = ("accuracy", "mse", "loss", "macro_f1", "top5", "declined", "seconds", "parameters")
COLLAPSED_ACCURACY = 0.25
MUCH_SLOWER = 0.3  # half of what was published
_ALPHA = 0.05

Verdict = Literal["holds", "reversed", "not distinguishable"]
Values = dict[tuple[int, int], float]  # by (fold, seed)


class Interval(NamedTuple):
    mean: float
    low: float  # infinite when there is only one value
    high: float


def values_of(runs: Sequence[Run], figure: str) -> Values:
    found = ((run.config, (run.test or {}).get(figure, run.result.get(figure))) for run in runs)
    return {(config.fold, config.seed): value for config, value in found if config and value is not None}


def interval(values: Values, alpha: float = _ALPHA) -> Interval | None:
    by_fold = defaultdict(list)
    for (fold, _), value in values.items():
        by_fold[fold].append(value)
    units = [sum(seeds) / len(seeds) for seeds in by_fold.values()] if len(by_fold) > 1 else list(values.values())
    if not units:
        return None
    mean, count = sum(units) / len(units), len(units)
    if count == 1:
        return Interval(mean, -math.inf, math.inf)
    error = math.sqrt(sum((unit - mean) ** 2 for unit in units) / (count - 1) / count)
    margin = _t_quantile(count - 1, alpha) * error
    return Interval(mean, mean - margin, mean + margin)


@cache
def _t_quantile(freedom: int, alpha: float) -> float:
    return float(stdtrit(freedom, 1 - alpha / 2))


def difference(first: Values, second: Values, alpha: float = _ALPHA) -> Interval | None:
    return interval({pair: first[pair] - second[pair] for pair in first if pair in second}, alpha)


def leaderboard(study: Study, split: str) -> list[dict[str, Any]]:
    """One row per variant, the most accurate first. A figure that no run gave is None."""
    rows = []
    for variant in study.variants:
        runs = study.runs_of(variant, split)
        states = Counter(run.state for run in runs)
        row: dict[str, Any] = {"name": variant, "split": split, "runs": states["finished"]}
        for figure in FIGURES:
            found = interval(values_of(runs, figure))
            row[figure] = found.mean if found else None
            if figure != "parameters":
                row[f"{figure}_interval"] = [found.low, found.high] if found and math.isfinite(found.low) else None
        row["parameters"] = row["parameters"] and round(row["parameters"])
        published = PUBLISHED.get(variant)
        row["published_accuracy"], row["published_seconds"] = published or (None, None)
        rows.append(row | {"diverged": states["diverged"], "crashed": states["crashed"] + states["damaged"]})
    return sorted(rows, key=lambda row: -(row["accuracy"] or 0))


def judge(study: Study, split: str) -> list[tuple[Claim, Verdict, str]]:
    """Each claim with its verdict and the evidence for it."""
    accuracy, seconds = (
        {variant: found for variant in study.variants if (found := values_of(study.runs_of(variant, split), figure))}
        for figure in ("accuracy", "seconds")
    )
    return [(claim, *_judge(claim, accuracy, seconds)) for claim in study.claims]


def _judge(claim: Claim, accuracy: dict[str, Values], seconds: dict[str, Values]) -> tuple[Verdict, str]:
    if len(accuracy) < 2 or not all(variant in accuracy for variant in claim.variants):
        return "not distinguishable", "not enough finished runs"
    if claim.test == "beats":
        gap = difference(*(accuracy[variant] for variant in claim.variants[:2]))  # type: ignore[arg-type]
        return _sign(gap), _points(gap)
    if claim.test == "collapses":
        level = interval(accuracy[claim.variants[0]])
        assert level
        below = Interval(*(COLLAPSED_ACCURACY - x for x in (level.mean, level.high, level.low)))
        return _sign(below), f"{level.mean:.1%} accurate; under {COLLAPSED_ACCURACY:.0%} counts as collapsed"
    if claim.test == "slower":
        slow, fast = ({pair: math.log(x) for pair, x in seconds[variant].items()} for variant in claim.variants)
        ratio = difference(slow, fast)
        beyond = ratio and Interval(*(x - math.log1p(MUCH_SLOWER) for x in ratio))
        evidence = _span(ratio and Interval(*(100 * math.expm1(x) for x in ratio)), "%")
        return _sign(beyond), f"{evidence}; it holds above {MUCH_SLOWER:.0%}"
    return _judge_best(claim.variants[0], accuracy) if claim.test == "best" else _judge_time(accuracy, seconds)


def _judge_best(variant: str, accuracy: dict[str, Values]) -> tuple[Verdict, str]:
    """It must beat every rival. One rival beating it is enough, so that test allows for there being many."""
    rivals = [name for name in accuracy if name != variant]
    gaps = {rival: gap for rival in rivals if (gap := difference(accuracy[variant], accuracy[rival]))}
    if not gaps:
        return "not distinguishable", "not enough finished runs"
    strict = {rival: difference(accuracy[variant], accuracy[rival], _ALPHA / len(rivals)) for rival in gaps}
    winners = [rival for rival in gaps if _sign(strict[rival]) == "reversed"]
    closest = min(winners or gaps, key=lambda rival: gaps[rival].mean)
    holds = all(_sign(gap) == "holds" for gap in gaps.values())
    verdict: Verdict = "reversed" if winners else "holds" if holds else "not distinguishable"
    return verdict, f"{_points(gaps[closest])} against {closest}"


def _judge_time(accuracy: dict[str, Values], seconds: dict[str, Values]) -> tuple[Verdict, str]:
    """One variant that is clearly slower than another, and clearly less accurate, proves it."""
    pairs = list(permutations(accuracy, 2))
    agreeing = 0
    for slow, fast in sorted(pairs, key=lambda pair: np.mean([*accuracy[pair[0]].values()])):
        if _sign(difference(seconds[slow], seconds[fast], 2 * _ALPHA / len(pairs))) == "holds":
            verdict = _sign(difference(accuracy[fast], accuracy[slow], 2 * _ALPHA / len(pairs)))
            if verdict == "holds":
                return verdict, f"{slow} is slower than {fast}, and less accurate"
            agreeing += verdict == "reversed"
    if 2 * agreeing == len(pairs):
        return "reversed", "in every pair, the slower variant is the more accurate"
    return "not distinguishable", "no variant is clearly both slower and less accurate than another"


def _sign(gap: Interval | None) -> Verdict:
    return "holds" if gap and gap.low > 0 else "reversed" if gap and gap.high < 0 else "not distinguishable"


def _points(gap: Interval | None) -> str:
    return _span(gap and Interval(*(100 * x for x in gap)), " points")


def _span(gap: Interval | None, unit: str) -> str:
    if gap is None:
        return "no runs to pair"
    spread = f"{gap.low:+.1f} to {gap.high:+.1f}" if math.isfinite(gap.high) else "from one run"
    return f"{gap.mean:+.1f}{unit} ({spread})"
