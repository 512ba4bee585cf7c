"""How often a study's 95% intervals hold the truth, and how often it finds a difference where there is none."""

import os

import numpy as np
from scipy.special import expit

from benchmarks.common import report
from handspan.studies.comparisons import Comparison
from handspan.studies.definitions import beats
from handspan.studies.verdicts import judge
from tests.support.results import scored_run, study_with

TRIALS = int(os.environ.get("TRIALS", "1000"))
DESIGNS = ((1, 2, 13), (1, 3, 200), (1, 10, 200), (3, 1, 13), (3, 3, 200), (5, 1, 200), (11, 1, 200))


def _hits(random, skills, folds, seeds, samples):
    """(variant, fold, seed, sample). Samples and signers differ in how hard they are, and for whom.

    With one fold an interval speaks of that fold's signers, so they are then fixed.
    """
    count, signers = len(skills), float(folds > 1)
    logits = np.reshape(skills, (-1, 1, 1, 1)) + random.normal(0, 1.5, (1, folds, 1, samples))
    logits = logits + signers * (random.normal(0, 0.7, (1, folds, 1, 1)) + random.normal(0, 0.3, (count, folds, 1, 1)))
    logits = (
        logits + random.normal(0, 0.7, (count, folds, 1, samples)) + random.normal(0, 0.2, (count, folds, seeds, 1))
    )
    return random.random(logits.shape) < expit(logits)


def _truth(skill, folds):
    spread = np.sqrt(1.5**2 + 0.7**2 + 0.2**2 + (folds > 1) * (0.7**2 + 0.3**2))
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    return expit(skill + spread * points) @ weights / weights.sum()


def _comparison(hits):
    runs = [scored_run(str(v), hits[v, fold, seed], fold, seed) for v, fold, seed in np.ndindex(hits.shape[:3])]
    return Comparison(study_with(runs, *(beats(str(v), "0") for v in range(1, len(hits)))), "signer")


def _covered(comparisons, first, second):
    found = [(c.level("1", "accuracy"), c.lead("1", "0")) for c in comparisons]
    return {
        "score_covered": np.mean([level.low <= second <= level.high for level, _ in found]),
        "difference_covered": np.mean([lead.low <= second - first <= lead.high for _, lead in found]),
    }


def rates(folds, seeds, samples, trials=TRIALS):
    random = np.random.default_rng([folds, seeds, samples])
    pairs = (_comparison(_hits(random, (1.5, 2), folds, seeds, samples)) for _ in range(trials))
    covered = _covered(pairs, _truth(1.5, folds), _truth(2, folds))
    equals = (_comparison(_hits(random, [1.5] * 9, folds, seeds, samples)) for _ in range(trials))
    return covered | {
        "false_verdict": np.mean([any(v != "not distinguishable" for _, v, _ in judge(c)) for c in equals])
    }


def coverage():
    """`false_verdict` is for eight claims between nine equal variants: the share of studies with any."""
    for design in DESIGNS:
        report("{} folds, {} seeds, {} samples".format(*design), **rates(*design))


def shared_training():
    """Real learners with each signer left out, whose folds share training data as a study's do."""
    random = np.random.default_rng(0)
    signs, labels = random.normal(0, 0.6, (10, 12)), np.tile(np.arange(10), 5)

    def hits(signers):
        x = (
            signs[labels]
            + random.normal(0, 0.5, (signers, 10, 12))[:, labels]
            + random.normal(0, 0.7, (signers, 50, 12))
        )
        own = x.reshape(signers, 5, 10, 12).mean(1)
        means = (own.sum(0) - own) / (signers - 1)
        gaps = np.square(x[:, :, None] - means[:, None])
        # The nearest class mean, by two thirds of the features and by all.
        return np.stack([gaps[..., :size].sum(-1).argmin(-1) == labels for size in (8, 12)])[:, :, None]

    for signers in (3, 5, 11):
        truth = np.mean([hits(signers).mean((1, 2, 3)) for _ in range(3000)], 0)
        report(f"{signers} signers", **_covered((_comparison(hits(signers)) for _ in range(TRIALS)), *truth))
