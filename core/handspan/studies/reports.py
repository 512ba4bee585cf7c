"""What is said about a study: its tables, its findings in a sentence, and its methods."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from handspan.datasets import TESTED_ON
from handspan.labels import natural_order
from handspan.networks import Recipe
from handspan.networks.recipes import flattened
from handspan.studies.comparisons import ERROR_RATE, FIGURES, Comparison, figure_of
from handspan.studies.definitions import shown
from handspan.studies.intervals import Interval
from handspan.studies.records import Study
from handspan.studies.tables import Column, Table, csv_bytes, percent
from handspan.studies.verdicts import judge, sign

_TITLES = {"accuracy": "Accuracy", "top1": "Top-1", ERROR_RATE: "Character errors", "top5": "Top-5"}
_SPLITS = {"signer": "split by signer", "random": "random split", "official": "the dataset's own split"}
_MOST_NAMED = 8
SIMULTANEOUS = "The 95% intervals are widened for their number, so that all hold at once."


def score_title(score: str, is_spelling: bool = False) -> str:
    return "Exact words" if is_spelling and score == "accuracy" else _TITLES[score]


def whom_tested(comparison: Comparison) -> str:
    """Whom its scores speak for, which is not always whom the split was meant to test."""
    if not comparison.tested_on:
        return "no test: trained on everything"
    if (comparison.split, comparison.tested_on) == ("signer", "unseen signers"):
        return "unseen signers"
    kinds = {row["tested_on"] for row in comparison.rows} - {None}
    return f"{' or '.join(kind for kind in TESTED_ON if kind in kinds)} ({_SPLITS[comparison.split]})"


def _about(comparison: Comparison) -> str:
    return f"{Path(comparison.study.dataset).name}; tested on {whom_tested(comparison)}"


def _score(comparison: Comparison) -> str:
    return score_title(comparison.score, comparison.is_spelling)


def leaderboard_table(comparison: Comparison) -> Table:
    rows, score = comparison.rows, comparison.score
    columns = {"name": Column("Variant")}
    for figure in dict.fromkeys([score, *_TITLES]):
        columns[figure] = percent(score_title(figure, comparison.is_spelling))
    columns |= {
        "tested_on": Column("Tested on"),
        "macro_f1": percent("Macro-F1"),
        "mse": Column("MSE", ".4f"),
        "loss": Column("Loss", ".2f"),
        "parameters": Column("Parameters", ".0f"),
        "seconds": Column("Time (s)", ".1f"),
        "runs": Column("Runs", ".0f"),
        "published_accuracy": Column("Published, other data (%)", ".2f", 100),
        "published_seconds": Column("Published time (s)", ".0f"),
    }
    columns |= {state: Column(state.title(), ".0f") for state in ("diverged", "crashed") if any(r[state] for r in rows)}
    if len({row["tested_on"] for row in rows} - {None}) < 2:  # the caption says it
        del columns["tested_on"]
    columns = {name: column for name, column in columns.items() if any(row[name] is not None for row in rows)}
    cells = [[level_in(row, score) if name == score else row[name] for name in columns] for row in rows]
    caption = " ".join([f"Means with 95% intervals on {_about(comparison)}.", *comparison.cautions])
    return Table(f"leaderboard-{comparison.split}", caption, [*columns.values()], cells)


def level_in(row: dict[str, Any], score: str) -> Interval | None:
    return None if row[score] is None else Interval(row[score], *row[f"{score}_interval"] or ())


def lead_title(comparison: Comparison) -> str:
    return "Fewer character errors" if comparison.score == ERROR_RATE else f"Gain in {_score(comparison).lower()}"


def differences_table(comparison: Comparison, baseline: str) -> Table:
    words = {"holds": "better", "reversed": "worse"}
    columns = [Column("Variant"), Column(f"{lead_title(comparison)} (points)", "+.1f", 100), Column("Verdict")]
    columns += [Column("Folds won", ".0f"), Column("Folds lost", ".0f")]
    rows = [
        [name, lead, words.get(sign(lead), sign(lead)), *comparison.folds_won(name, baseline)]
        for name, lead in comparison.leads_over(baseline).items()
    ]
    caption = f"Paired differences from {baseline} on {_about(comparison)}. {SIMULTANEOUS}"
    return Table(f"differences-{comparison.split}", caption, columns, rows)


def findings(comparison: Comparison, baseline: str) -> list[tuple[str, str]]:
    """Which variants are better than the baseline, which worse, and which neither."""
    found = []
    leads = comparison.leads_over(baseline)
    for verdict, words in (
        ("holds", "Better than"),
        ("reversed", "Worse than"),
        (sign(None), "Not distinguishable from"),
    ):
        names = [f"{name} ({100 * lead.mean:+z.1f})" for name, lead in leads.items() if sign(lead) == verdict]
        more = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        if names or (leads and verdict == "holds"):
            found.append((f"{words} {baseline}", ", ".join(names[:_MOST_NAMED]) + more or "none"))
    return found


def extent(comparison: Comparison) -> str:
    configs = [run.config for run in comparison.counted if run.config]
    folds, seeds = len({config.fold for config in configs}), len({config.seed for config in configs})
    return f"{_range(c.recipe.epochs for c in configs)} epochs on {_count(folds, 'fold')} with {_count(seeds, 'seed')}"


def claims_table(comparison: Comparison) -> Table:
    rows = [[verdict, claim.text, evidence] for claim, verdict, evidence in judge(comparison)]
    caption = f"Claims, judged by {_score(comparison).lower()} on {_about(comparison)}. {SIMULTANEOUS}"
    return Table(f"claims-{comparison.split}", caption, [Column("Verdict"), Column("Claim"), Column("Evidence")], rows)


def _breakdown(comparison: Comparison, table: str) -> tuple[dict[str, dict[str, float]], list[str]]:
    scores = {row["name"]: found for row in comparison.rows if (found := comparison.by(table, row["name"]))}
    return scores, sorted({name for found in scores.values() for name in found}, key=natural_order)


def signers_table(comparison: Comparison) -> Table:
    scores, signers = _breakdown(comparison, "per_signer")
    columns = [Column("Variant"), *(Column(signer, ".1f", 100) for signer in signers)]
    rows = [[variant, *map(found.get, signers)] for variant, found in scores.items()]
    caption = f"{_score(comparison)} (%) for each signer on {_about(comparison)}."
    return Table(f"signers-{comparison.split}", caption, columns, rows)


def signs_table(comparison: Comparison) -> Table:
    scores, signs = _breakdown(comparison, "per_class")
    columns = [Column("Sign"), *(Column(variant, ".1f", 100) for variant in scores)]
    rows = [[label, *(found.get(label) for found in scores.values())] for label in signs]
    title = "Letters read correctly" if comparison.is_spelling else _score(comparison)
    return Table(f"signs-{comparison.split}", f"{title} (%) for each sign on {_about(comparison)}.", columns, rows)


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """Every setting, with the task's as in `decoder.hold_seconds`."""
    settings = flattened(recipe)
    for part, values in recipe.task.model_dump(mode="json").items():
        is_table = isinstance(values, dict)
        settings |= {f"{part}.{name}": value for name, value in values.items()} if is_table else {part: values}
    del settings["name"]
    return settings


def settings_table(study: Study) -> Table:
    """Only those in which the variants differ."""
    settings = {variant: settings_of(recipe) for variant, recipe in study.recipes.items()}
    columns, cells = [Column("Variant")], [list(settings)]
    for name in dict.fromkeys(name for own in settings.values() for name in own):
        values: list[Any] = [own.get(name) for own in settings.values()]
        if len(set(map(shown, values))) > 1:
            are_numbers = all(value is None or type(value) in (int, float) for value in values)
            columns.append(Column(name, "g" if are_numbers else ""))
            cells.append(values if are_numbers else ["" if value is None else shown(value) for value in values])
    return Table("settings", "The settings in which the variants differ.", columns, list(zip(*cells, strict=True)))


def runs_csv(study: Study) -> bytes:
    """A row for each run, with its scores and every setting. Lists and tables are JSON."""
    settings = {variant: settings_of(recipe) for variant, recipe in study.recipes.items()}
    names = list(dict.fromkeys(name for own in settings.values() for name in own))
    cells = {
        variant: [json.dumps(x, ensure_ascii=False) if isinstance(x, list | dict) else x for x in map(own.get, names)]
        for variant, own in settings.items()
    }
    figures = [*FIGURES, "samples", "train_samples", "validation_samples", "device", "precision"]
    rows: list[list[Any]] = [
        ["variant", "split", "fold", "seed", "state", "tested_on", *figures, "run", "dataset", *names]
    ]
    for run in study.runs:
        if config := run.config:
            place = [config.recipe.name, config.split, config.fold, config.seed, run.state, run.tested_on]
            scores = [figure_of(run, figure) for figure in figures]
            rows.append([*place, *scores, run.name, Path(config.dataset).name, *cells[config.recipe.name]])
    return csv_bytes(rows)


def methods(comparisons: list[Comparison]) -> str:
    """One paragraph, from what the runs recorded."""
    runs = [run for comparison in comparisons for run in comparison.counted]
    configs = [run.config for run in runs if run.config]
    data = {
        f"{Path(c.dataset).name} ({len(c.labels):,} classes; landmarks: {', '.join(c.trackers)}; "
        f"fingerprint {c.dataset_fingerprint})"
        for c in configs
    }
    variants = len({config.recipe.name for config in configs})
    sentences = [
        f"We trained {_count(variants, 'variant')} on {_listed(data)}, for {_range(c.recipe.epochs for c in configs)} "
        "epochs, and report the last epoch."
    ]
    recipes = [config.recipe for config in configs]
    if common := [
        f"{name.replace('_', ' ')} {getattr(recipes[0], name)}"
        for name in ("optimizer", "learning_rate", "schedule", "batch_size")
        if len({getattr(recipe, name) for recipe in recipes}) == 1
    ]:
        sentences.append(f"All runs shared these settings: {', '.join(common)}.")
    if starts := {f"{Path(c.recipe.init).name} (digest {c.init_digest})" for c in configs if c.recipe.init}:
        sentences.append(f"Pretrained weights, where used, were {_listed(starts)}.")
    for comparison in comparisons:
        sentences += [_split_sentence(comparison), *comparison.cautions]
    if comparisons[0].is_spelling:
        sentences.append("Character error rate is the edit distance divided by the length of the true text.")
    elif comparisons[0].scores:
        sentences.append("Accuracy counts a declined sign as wrong; top-1 ignores declining.")
    if comparisons[0].scores:
        sentences.append(
            "Scores are averaged over seeds and then folds, and differences are paired by fold and seed. The 95% "
            "intervals use Student's t over folds, with Nadeau and Bengio's (2003) correction for shared training data "
            "(with one fold, over seeds), and allow for the size of the test; "
            "those of differences and of claims are each corrected for their number (Bonferroni)."
        )
    return " ".join([*sentences, *_machine_sentences([run.result for run in runs])])


def _split_sentence(comparison: Comparison) -> str:
    runs = comparison.counted
    folds, seeds = ({getattr(run.config, name) for run in runs} for name in ("fold", "seed"))
    trained = f"{_range(figure_of(run, 'train_samples') for run in runs)} training samples"
    used = f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, sorted(seeds)))}"
    if not comparison.tested_on:
        return f"Runs on all the data had {trained} and no test ({used})."
    signers = len({name for variant in comparison.runs for name in comparison.by("per_signer", variant)})
    return (
        f"With {'the ' * (comparison.split != 'official')}{_SPLITS[comparison.split]} ({_count(len(folds), 'fold')}, "
        f"{used}), a run had {trained} and {_range(figure_of(run, 'samples') for run in runs)} test samples; the tests "
        f"covered {_count(signers, 'signer')}. Each model was tested on {TESTED_ON[comparison.tested_on]}."
    )


def _machine_sentences(results: list[dict[str, Any]]) -> list[str]:
    machines = {
        "Handspan {handspan}, PyTorch {torch}, NumPy {numpy} and Python {python} on {hardware} ({system}".format(
            **result["environment"]
        )
        + f", {result['precision']})"
        for result in results
        if "environment" in result
    }
    sentences = [f"The runs used {'; and '.join(sorted(machines))}."] if machines else []
    if unknown := sum("environment" not in result for result in results):
        sentences.append(f"Versions and hardware were not recorded for {_count(unknown, 'run')}.")
    return sentences


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _range(values: Iterable[int]) -> str:
    ordered = sorted(set(values))
    return f"{ordered[0]:,}" if len(ordered) == 1 else f"{ordered[0]:,} to {ordered[-1]:,}"


def _listed(texts: set[str]) -> str:
    return " and ".join(sorted(texts))
