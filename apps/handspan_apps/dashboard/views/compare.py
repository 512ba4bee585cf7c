import math
from dataclasses import replace
from typing import Any

import streamlit as st

from handspan.datasets import SPLITS
from handspan.studies.comparisons import judge, leaderboard
from handspan.studies.records import Study
from handspan.studies.tables import differing_settings, runs_csv
from handspan_apps.dashboard import charts
from handspan_apps.dashboard.widgets import choose, describe_study, literal, visible_studies

_FIGURES = {"accuracy": "Accuracy", "loss": "Loss", "mse": "MSE"}
_BADGES = {"holds": "green", "reversed": "red", "not distinguishable": "gray"}


def show() -> None:
    st.title("Compare")
    studies = [study for study in visible_studies() if any(run.state == "finished" for run in study.runs)]
    study = choose("Study", {study.name: study for study in studies}, describe_study, "study")
    if study.state != "finished":
        st.info(f"This study is {study.state}, with {study.done:.0%} done. What follows is from its finished runs.")
    widened = _with_other_splits(study, studies)
    boards = {split: leaderboard(widened, split) for split in sorted(widened.splits)}
    if tested := {
        split: scored for split, rows in boards.items() if (scored := [r for r in rows if r["accuracy"] is not None])
    }:
        st.subheader("Does it hold for a new signer?")
        charts.headline(dict(sorted(tested.items(), key=lambda item: item[0] != "signer")))
        st.caption(
            "Means with 95% intervals, which are wide when there are few signers. "
            "A random split tests on the people that a model was trained on, so it flatters."
            + (
                ""
                if {"signer", "random"} <= tested.keys()
                else " Run this study on both splits to see them side by side."
            )
        )
    else:
        st.info("These runs were trained on everything, so they have no test score. Use them from the Inspect page.")
    split = st.radio("Details for", study.splits, format_func=lambda split: SPLITS[split].capitalize(), horizontal=True)
    st.subheader("Leaderboard")
    st.dataframe([*map(_table_row, boards[split])], hide_index=True)
    st.download_button(
        "Download every run as CSV", lambda: runs_csv(study), f"{study.name}.csv", "text/csv", on_click="ignore"
    )
    if study.claims and split in tested:
        _claims(study, split)
    _curves(study, split)
    if split in tested:
        st.subheader("Accuracy against time")
        charts.accuracy_against_time(tested[split], study.variants)
    if len(study.variants) > 1:
        st.subheader("How the variants differ")
        st.dataframe(differing_settings(study), hide_index=True)


def _with_other_splits(study: Study, studies: list[Study]) -> Study:
    """With the runs of the same variants on the same data that other studies made on other splits."""
    own = {run.config.recipe.name: run.config for run in study.runs if run.config}
    splits = study.splits
    extra = {
        run.name: run
        for other in studies
        for run in other.runs
        if (config := run.config)
        and config.split not in splits
        and (twin := own.get(config.recipe.name))
        and (twin.recipe, twin.dataset_fingerprint) == (config.recipe, config.dataset_fingerprint)
    }
    return replace(study, runs=[*study.runs, *extra.values()])


def _table_row(row: dict[str, Any]) -> dict[str, Any]:
    def shown(figure: str, style: str, with_interval: bool = False) -> str:
        if row[figure] is None:
            return ""
        span = row[f"{figure}_interval"] if with_interval else None
        most = 1 if figure == "accuracy" else math.inf
        return format(row[figure], style) + (
            f" ({max(0, span[0]):{style}}–{min(most, span[1]):{style}})" if span else ""
        )

    failures = "".join(f", {row[state]} {state}" for state in ("diverged", "crashed") if row[state])
    cells = {
        "Variant": row["name"],
        "Accuracy": shown("accuracy", ".1%", True),
        "MSE": shown("mse", ".4f", True),
        "Loss": shown("loss", ".2f", True),
        "Macro-F1": shown("macro_f1", ".3f"),
        "Parameters": shown("parameters", ","),
        "Time (s)": shown("seconds", ".1f"),
        "Runs": f"{row['runs']}{failures}",
    }
    if row["published_accuracy"]:
        cells["Published"] = "{:.2%} in {}m{:02}".format(
            row["published_accuracy"], *divmod(row["published_seconds"], 60)
        )
    return cells


def _claims(study: Study, split: str) -> None:
    st.subheader("Claims")
    rows = [
        f"| :{_BADGES[verdict]}-badge[{verdict}] | {literal(claim.text)} | {literal(evidence)} |"
        for claim, verdict, evidence in judge(study, split)
    ]
    st.markdown("\n".join(["| Verdict | Claim | Evidence (95% interval) |", "|---|---|---|", *rows]))
    st.caption(
        "Differences are paired by fold and seed. With several folds the interval is over folds; with one, over seeds."
    )


@st.fragment
def _curves(study: Study, split: str) -> None:
    st.subheader("Curves")
    figure = st.radio(
        "Figure", list(_FIGURES), format_func=_FIGURES.__getitem__, horizontal=True, label_visibility="collapsed"
    )
    charts.curves({variant: study.runs_of(variant, split) for variant in study.variants}, figure, "curves")
    st.caption("A line is the mean over seeds and folds, and its band their range. Click a name to hide it.")
