"""Confidence intervals for scores and for paired differences between them.

A score varies with the fold, the seed and the test samples. Seeds on one fold share its samples, so they are
averaged first. Several folds show all three kinds of noise at once, but may agree by chance, so an interval is never
narrower than the test's size allows. With one fold, the seeds' noise and the samples' are added, and the interval
speaks of that fold's signers alone.

Folds share most of their training data, so a lucky or unlucky set of signers moves them all together, and their
spread does not show it. The variance of their mean is therefore s²(1/folds + `test_ratio`), where that is a test's
size over its training set's (Nadeau and Bengio, 2003). benchmarks/intervals.py checks the coverage by simulation.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cache
from statistics import fmean
from typing import NamedTuple, TypeVar

from scipy.special import ndtri, stdtrit

ALPHA = 0.05

Cell = tuple[Hashable, int]  # a fold and a seed
Values = Mapping[Cell, float]
Value = TypeVar("Value")


class Interval(NamedTuple):
    mean: float
    low: float = -math.inf
    high: float = math.inf

    @property
    def is_known(self) -> bool:
        return math.isfinite(self.low)

    def __neg__(self) -> "Interval":
        return Interval(-self.mean, -self.high, -self.low)

    def within(self, least: float, most: float) -> "Interval":
        return Interval(self.mean, max(least, self.low), min(most, self.high)) if self.is_known else self


def over_runs(values: Values, test_ratio: float, alpha: float = ALPHA) -> Interval:
    """Student's t over the folds or, with one fold, over its seeds."""
    mean, error, count = _spread(values, test_ratio)
    margin = _t(count, alpha) * error if count > 1 else math.inf
    return Interval(mean, mean - margin, mean + margin)


def of_share(values: Values, sizes: Values, test_ratio: float, alpha: float = ALPHA) -> Interval:
    """For a share of the test, such as accuracy. `sizes` are the numbers of independent test samples."""
    mean, error, count = _spread(values, test_ratio)
    if not 0 <= mean <= 1:  # an error rate can pass 100%
        return over_runs(values, test_ratio, alpha).within(0, math.inf)
    sampled = _wilson(mean, _size(sizes), _z(alpha))
    if not error:
        return sampled
    # As many samples as would vary so much, which keeps the interval between 0 and 1 (Korn and Graubard, 1998).
    return _joined(values, sampled, _wilson(mean, mean * (1 - mean) / error**2, _t(count, alpha))).within(0, 1)


def of_difference(
    gaps: Values, disagreement: float, sizes: Values, test_ratio: float, alpha: float = ALPHA
) -> Interval:
    """Between two shares of the same tests. `disagreement` is the mean square of a single sample's difference."""
    between = over_runs(gaps, test_ratio, alpha)
    if not between.is_known:  # one pair of runs says nothing of what another seed would do
        return between
    # A few made-up disagreements each way, or a small test with none would seem exact (after Bonett and Price, 2012).
    z, size = _z(alpha), _size(sizes)
    padded = size + z**2 / 2
    centre = between.mean * size / padded
    margin = z * math.sqrt(max(0, (disagreement * size + z**2 / 2) / padded - centre**2) / padded)
    sampled = Interval(between.mean, min(between.mean, centre - margin), max(between.mean, centre + margin))
    most = max(1, *map(abs, gaps.values()))
    return _joined(gaps, sampled, between).within(-most, most)


def by_fold(values: Mapping[Cell, Value]) -> list[list[Value]]:
    """Each fold's seeds."""
    folds = defaultdict(list)
    for (fold, _), value in values.items():
        folds[fold].append(value)
    return list(folds.values())


def _spread(values: Values, test_ratio: float) -> tuple[float, float, int]:
    """The mean, its standard error, and how many folds or seeds those are from."""
    folds = by_fold(values)
    units = [*map(fmean, folds)] if len(folds) > 1 else folds[0]
    mean, count = fmean(units), len(units)
    if max(units) == min(units):
        return units[0], 0, count
    variance = sum((unit - mean) ** 2 for unit in units) / (count - 1)
    return mean, math.sqrt(variance * (1 / count + test_ratio * (len(folds) > 1))), count


def _size(sizes: Values) -> float:
    """Of one test that is as exact as the mean of these folds."""
    folds = by_fold(sizes)
    return len(folds) ** 2 / sum(1 / min(seeds) for seeds in folds)


def _joined(values: Values, sampled: Interval, between: Interval) -> Interval:
    join = max if len(by_fold(values)) > 1 else math.hypot
    mean = between.mean
    return Interval(
        mean, mean - join(mean - sampled.low, mean - between.low), mean + join(sampled.high - mean, between.high - mean)
    )


def _wilson(share: float, size: float, quantile: float) -> Interval:
    padded = size + quantile**2
    centre = (share * size + quantile**2 / 2) / padded
    margin = quantile * math.sqrt(share * (1 - share) * size + quantile**2 / 4) / padded
    return Interval(share, max(0, min(share, centre - margin)), min(1, max(share, centre + margin)))


@cache
def _t(count: int, alpha: float) -> float:
    return float(stdtrit(count - 1, 1 - alpha / 2))


@cache
def _z(alpha: float) -> float:
    return float(ndtri(1 - alpha / 2))
