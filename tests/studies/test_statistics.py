"""What is said about given results: intervals, verdicts and rankings."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.intervals import learned_rates, rates
from handspan.networks import varied
from handspan.studies import reports
from handspan.studies.comparisons import Comparison, comparisons_of
from handspan.studies.definitions import Claim, beats
from handspan.studies.latex import latex_table
from handspan.studies.records import bundled_studies
from handspan.studies.selections import study_of
from handspan.studies.verdicts import judge
from handspan_apps.figures import of_studies
from tests.support.results import scored_run, study_with

HARD_FOLDS = [0.5, 0.7, 0.9, 0.6]
A_LITTLE_BETTER = [0.52, 0.721, 0.919, 0.62]
NOISE = [0.55, 0.66, 0.93, 0.58]


def compared(*claims, seeds=1, **variants):
    """`variants` are name=(accuracies by fold, seconds)."""
    runs = [
        scored_run(name, accuracy, fold, seed, seconds + fold / 100)
        for name, (accuracies, seconds) in variants.items()
        for fold, accuracy in enumerate(accuracies)
        for seed in range(seeds)
    ]
    return Comparison(study_with(runs, *claims), "signer")


def with_recipe(run, **changes):
    return replace(run, config=run.config.model_copy(update={"recipe": varied(run.config.recipe, **changes)}))


@pytest.mark.parametrize(
    ("claim", "a", "b", "verdict"),
    [
        (beats("a", "b"), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "holds"),
        (beats("b", "a"), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "reversed"),
        (beats("a", "b"), (NOISE, 1), (HARD_FOLDS, 1), "not distinguishable"),
        (beats("a", "b"), ([0.9], 1), ([0.1], 1), "not distinguishable"),
        (Claim("", "best", ["a"]), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "holds"),
        (Claim("", "best", ["b"]), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "reversed"),
        (Claim("", "collapses", ["a"]), ([0.04, 0.05, 0.03, 0.04], 1), (HARD_FOLDS, 1), "holds"),
        (Claim("", "collapses", ["b"]), ([0.04, 0.05, 0.03, 0.04], 1), (HARD_FOLDS, 1), "reversed"),
        (Claim("", "slower", ["a", "b"]), (NOISE, 1.6), (HARD_FOLDS, 1), "holds"),
        (Claim("", "slower", ["a", "b"]), (NOISE, 1.14), (HARD_FOLDS, 1), "overstated"),
        (Claim("", "slower", ["a", "b"]), (NOISE, 0.9), (HARD_FOLDS, 1), "reversed"),
        (Claim("", "time is not accuracy"), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 2), "holds"),
        (Claim("", "time is not accuracy"), (A_LITTLE_BETTER, 2), (HARD_FOLDS, 1), "reversed"),
    ],
)
def test_verdicts(claim, a, b, verdict):
    assert judge(compared(claim, a=a, b=b))[0].verdict == verdict


@pytest.mark.parametrize("seeds", [1, 5])
def test_with_large_tests_the_interval_is_scipys_paired_one_and_repeated_seeds_do_not_narrow_it(seeds):
    lead = compared(a=(NOISE, 1), b=(HARD_FOLDS, 1), seeds=seeds).lead("a", "b")
    assert lead[1:] == pytest.approx(tuple(stats.ttest_rel(NOISE, HARD_FOLDS).confidence_interval()))


def test_a_small_test_gives_a_wide_interval_even_when_seeds_agree():
    runs = [scored_run(name, np.arange(13) < right, seed=s) for name, right in (("a", 2), ("b", 12)) for s in (0, 1)]
    lead = Comparison(study_with(runs), "signer").lead("a", "b")
    assert lead == pytest.approx((-0.769, -0.97, -0.37), abs=0.01)
    alone = Comparison(study_with(runs[:1]), "signer").level("a", "accuracy")
    assert alone[1:] == pytest.approx(tuple(stats.binomtest(2, 13).proportion_ci(method="wilson")))


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=2, max_size=4), st.booleans())
def test_no_interval_is_empty_or_passes_what_is_possible(rights, are_folds):
    runs = [
        scored_run(name, np.arange(5) < right, index * are_folds, index * (not are_folds))
        for index, pair in enumerate(rights)
        for name, right in zip("ab", pair, strict=True)
    ]
    comparison = Comparison(study_with(runs), "signer")
    for (mean, low, high), least in ((comparison.level("a", "accuracy"), 0), (comparison.lead("a", "b"), -1)):
        assert least <= low <= mean <= high <= 1
        assert high - low > 0.1


@pytest.mark.parametrize("design", [(1, 2, 13), (5, 1, 200)])
def test_95_percent_means_95_percent(design):
    found = rates(*design, trials=150)
    assert min(found["score_covered"], found["difference_covered"]) >= 0.92
    assert found["false_verdict"] <= 0.07


def test_folds_that_share_their_training_data_get_nadeau_and_bengios_interval():
    scores = {"a": NOISE, "b": HARD_FOLDS}
    runs = [scored_run(name, x, fold, trained=3000) for name in scores for fold, x in enumerate(scores[name])]
    comparison, gaps = Comparison(study_with(runs), "signer"), np.subtract(NOISE, HARD_FOLDS)
    expected = stats.t.interval(0.95, 3, gaps.mean(), gaps.std(ddof=1) * np.sqrt(1 / 4 + 1000 / 3000))
    assert (comparison.lead("a", "b")[1:], comparison.folds_won("a", "b")) == (pytest.approx(expected), (2, 2))


def test_with_real_learners_it_takes_that_correction_to_reach_95_percent():
    corrected, plain = learned_rates("distinct signers", 11, trials=100)
    assert plain["score_covered"] < 0.92 <= min(corrected.values())


def test_an_unfinished_study_is_ranked_on_the_folds_that_all_have():
    comparison = compared(beats("b", "a"), a=([0.5, 0.6, 0.99], 1), b=([0.6, 0.7], 1))
    assert [(row["name"], row["accuracy"]) for row in comparison.rows] == [("b", pytest.approx(0.65)), ("a", 0.55)]
    assert judge(comparison)[0].evidence.startswith("+10.0 points")
    assert "runs left out: 1" in comparison.cautions[0]


def test_a_variant_that_mostly_diverged_is_not_ranked_and_takes_no_folds_from_the_others():
    runs = [scored_run("a", 0.5, 0), scored_run("a", 0.7, 1), scored_run("wild", 0.9, 0)]
    runs.append(replace(scored_run("wild", 0, 1), state="diverged", result={}))
    rows = Comparison(study_with(runs), "signer").rows
    assert [(row["name"], row["accuracy"], row["ranked"]) for row in rows] == [("a", 0.6, True), ("wild", 0.9, False)]


@pytest.mark.parametrize("tested_on", ["same person", "training data"])
def test_a_signer_split_that_tested_no_stranger_never_says_that_it_did(tested_on):
    study = study_with([scored_run("a", 0.99, tested_on=tested_on)])
    comparison = Comparison(study, "signer")
    said = [latex_table(reports.leaderboard_table(comparison)), reports.signers_table(comparison).markdown()]
    said += [
        reports.runs_csv(study).decode(),
        str(comparison.rows),
        str(of_studies.scores_by_split([comparison])).lower(),
    ]
    assert all(tested_on in text and "unseen" not in text for text in said)


def test_only_the_published_recipe_shows_the_published_figure():
    run = scored_run("mlp-base", 0.5)
    rows = [Comparison(study_with([r]), "signer").rows[0] for r in (run, with_recipe(run, widths=[8]))]
    assert [row["published_accuracy"] for row in rows] == [0.9963, None]


def test_unlike_validation_parts_are_drawn_apart():
    run = replace(
        scored_run("a", 0.5), history=dict.fromkeys(("accuracy", "validation_accuracy", "validation_loss"), (1,))
    )
    figure = of_studies.curves({"a": [run], "b": [with_recipe(run, refit=True)]}, "accuracy")
    assert [trace["xaxis"] for trace in figure.traces] == ["x", "x2", "x", "x3"]


def test_any_runs_can_be_compared_and_namesakes_are_told_apart():
    short = [scored_run("a", 0.5 + fold / 10, fold) for fold in range(3)]
    longer = [with_recipe(scored_run("a", 0.6 + fold / 10, fold), epochs=900) for fold in range(3)]
    (found,) = judge(comparisons_of(study_of([*short, *longer]))[0])
    assert (found.claim.text, found.verdict) == ("a (900 epochs) is more accurate than a (300 epochs)", "holds")
    apart = comparisons_of(study_of(short[:2]))[0]
    assert (len(apart.rows), "do not rank" in apart.cautions[0]) == (2, True)


def test_the_bundled_results_are_whole():
    studies = {study.title: study for study in bundled_studies()}
    assert list(studies) == ["letters-controlled", "letters", "encoder"]
    for study in studies.values():
        assert all(not comparison.cautions for comparison in comparisons_of(study))
        assert comparisons_of(study)[0].tested_on == "unseen signers"
    for title in ("letters-controlled", "letters"):
        table = reports.signers_table(comparisons_of(studies[title])[0])
        assert (len(table.rows), len(table.columns)) == (9, 1 + 11)
