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
# How far a signer's signs lie from the common ones, how far their takes scatter, and how much the first varies.
WORLDS = {"noisy takes": (0.5, 0.7, 0), "distinct signers": (0.6, 0.25, 0), "some very odd signers": (0.5, 0.3, 0.4)}
_SIGNS, _TAKES, _FEATURES = 10, 5, 12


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


def _comparison(hits, is_corrected=True):
    _, folds, _, samples = hits.shape
    size = {"trained": max(1, folds - 1) * samples} if is_corrected else {}
    runs = [scored_run(str(v), hits[v, fold, seed], fold, seed, **size) for v, fold, seed in np.ndindex(hits.shape[:3])]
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


def _learned_hits(random, signs, signers, style, noise, oddness):
    """As `_hits`, for the nearest class mean and the nearest neighbour, with each of some new signers left out."""
    labels = np.tile(np.arange(_SIGNS), _TAKES)
    styles = style * random.lognormal(0, oddness, (signers, 1, 1)) * random.normal(size=(signers, *signs.shape))
    takes = (signs + styles)[:, labels] + random.normal(0, noise, (signers, len(labels), _FEATURES))
    hits = np.empty((2, signers, 1, len(labels)), bool)
    for fold, test in enumerate(takes):
        train = np.delete(takes, fold, 0).reshape(-1, _SIGNS, _FEATURES)
        for variant, known in enumerate((train.mean(0), train.reshape(-1, _FEATURES))):
            hits[variant, fold] = (test @ known.T - np.square(known).sum(1) / 2).argmax(1) % _SIGNS == labels
    return hits


def learned_rates(world, signers, trials=TRIALS):
    """With the correction for shared training data, and without. The truth is the mean of all the trials."""
    random = np.random.default_rng(signers)
    signs = np.random.default_rng(0).normal(0, 0.6, (_SIGNS, _FEATURES))
    studies = [_learned_hits(random, signs, signers, *WORLDS[world]) for _ in range(trials)]
    truth = np.mean(studies, (0, 2, 3, 4))
    return [_covered((_comparison(hits, is_corrected) for hits in studies), *truth) for is_corrected in (True, False)]


def shared_training():
    """Real learners, whose folds share training data as a study's do."""
    for world in WORLDS:
        for signers in (3, 5, 11):
            corrected, plain = learned_rates(world, signers)
            report(f"{world}, {signers} signers", **corrected, **{f"uncorrected_{k}": x for k, x in plain.items()})
