from pathlib import Path
from typing import Any

import streamlit as st

from handspan.datasets import TESTED_ON, Dataset
from handspan.errors import HandspanError
from handspan.landmarks.activity import signing_part
from handspan.models.config import RunConfig
from handspan.studies.comparisons import ERROR_RATE
from handspan.studies.reports import score_title
from handspan.studies.tables import Column, Table, percent
from handspan.training.runs import Run, list_runs
from handspan_apps import figures
from handspan_apps.dashboard import charts, query
from handspan_apps.dashboard.views import publishing
from handspan_apps.dashboard.widgets import (
    archive_button,
    gallery,
    is_owner,
    isolated,
    literal,
    skeleton_html,
    visible_studies,
)
from handspan_apps.figures import of_runs, of_studies

_SIGN_FIGURES = {
    "accuracy": "Accuracy",
    "top1": "Top-1",
    "top5": "Top-5",
    "macro_f1": "Macro-F1",
    "declined": "Declined",
}
_SPELLING_FIGURES = {ERROR_RATE: "Character errors", "exact": "Exact words"}
_SPELLING_COUNTS = {"substitutions": "Letters misread", "deletions": "Letters missed", "insertions": "Letters added"}
_MOST_CONFUSIONS = 200


def show() -> None:
    st.title("Inspect")
    kept = [run for study in visible_studies() if not study.folder for run in study.runs]
    runs = {run_key(run): run for run in [*(list_runs() if is_owner() else []), *kept]}
    asked = st.query_params.get("run")
    started = {name: run for name, run in runs.items() if run.state != "queued" or name == asked}
    if not (run := query.choose_linked("Run", started, describe_run, "run")):
        return
    if run.state != "finished" or not run.config:
        st.warning(literal(f"This run is {run.state}. {run.message}"))
        if run.history.get("loss"):
            charts.show_figure(of_studies.curves({run.name: [run]}, "loss"))
        return
    _about(run, run.config)
    dataset = _dataset_of(run.config)
    if run.test:
        _scores(run, run.test)
        _mistakes(run.test["mistakes"], dataset)
    else:
        st.info("This run was trained on everything, so it has no test to show.")
    left, right = st.columns(2)
    with left:
        st.subheader("Weights")
        charts.show_figure(of_runs.weight_sizes(run.result["weights"]))
        st.caption("L1 and L2 push a layer to the left. Far to the left, it no longer passes anything on.")
    if run.test and "reliability" in run.test:
        with right:
            st.subheader("Calibration")
            charts.show_figure(of_runs.reliability(run.test["reliability"]))
            st.caption(
                "Below the dotted line it is too sure of itself. Above it is usual: confidence allows for unknown "
                f"signs, and this test has none. Expected calibration error: {run.test['calibration_error']:.1%}."
            )
    if run.folder and dataset:
        _attention(run.folder, run.config, dataset)
    st.subheader("Curves")
    charts.show_figure(of_studies.curves({run.config.recipe.name: [run]}, "accuracy"))
    if is_owner():
        publishing.show_models()


def run_key(run: Run) -> str:
    """Kept results may share a name with a run that was trained here."""
    return run.name if run.folder else f"bundled-{run.name}"


def describe_run(run: Run) -> str:
    if not (config := run.config):
        return f"{run.name} ({run.state})"
    outcome: str = run.state
    if test := run.test:
        score = f"{test[ERROR_RATE]:.1%} character errors" if ERROR_RATE in test else f"{test['accuracy']:.1%}"
        outcome = f"{score} on {run.tested_on}"
    return (
        f"{config.recipe.name} on {Path(config.dataset).name}, {config.split} fold {config.fold}, seed {config.seed}: "
        f"{outcome} ({run.name[-8:]}{'' if run.folder else ', no weights'})"
    )


def _about(run: Run, config: RunConfig) -> None:
    result, recipe = run.result, config.recipe
    start = f", starting from {Path(recipe.init).name}{' (frozen)' * recipe.freeze}" if recipe.init else ""
    st.caption(
        literal(
            f"{run.name}: {result['parameters']:,} parameters, trained on {result['train_samples']:,} samples "
            f"in {result['seconds']:.1f} s{start}.{' For non-commercial use only.' * bool(config.terms)}"
        )
    )
    if run.folder:
        publishing.offer(run)
        archive_button("Download this run", run.folder)
    else:
        st.caption("These results have no weights. Train the same variant to use it in the demo.")


def _dataset_of(config: RunConfig) -> Dataset | None:
    try:
        return config.open_dataset()
    except HandspanError:
        return None


def _scores(run: Run, scores: dict[str, Any]) -> None:
    is_spelling = ERROR_RATE in scores
    st.markdown(f"Tested on {TESTED_ON[run.tested_on or '']}: {scores['samples']:,} samples.")
    shares = _SPELLING_FIGURES if is_spelling else _SIGN_FIGURES
    shown = {title: f"{scores[name]:.1%}" for name, title in shares.items() if name in scores}
    shown |= {title: f"{scores[name]:,}" for name, title in _SPELLING_COUNTS.items() if name in scores}
    for column, (title, value) in zip(st.columns(len(shown)), shown.items(), strict=True):
        column.metric(title, value)
    st.subheader("Letter confusions" if is_spelling else "Confusion")
    if len(scores["per_class"]) > of_runs.MOST_MATRIX_SIGNS:
        st.caption(f"The {of_runs.MOST_MATRIX_SIGNS} signs with the most mistakes, and their usual readings.")
    charts.show_figure(of_runs.confusion(scores))
    about = f"{run.name}; tested on {run.tested_on}."
    left, right = st.columns(2)
    with left:
        st.subheader("By letter" if is_spelling else "By sign")
        charts.show_table(_signs_table(scores, about), caption=False)
    with right:
        st.subheader("Commonest confusions")
        charts.show_table(_confusions_table(scores, about), caption=False)
    if len(scores["per_signer"]) > 1:
        score = ERROR_RATE if is_spelling else "accuracy"
        by_signer = {signer: row[score] for signer, row in scores["per_signer"].items()}
        charts.show_figure(figures.bars("signers", by_signer, f"{score_title(score)} by signer"))


def _signs_table(scores: dict[str, Any], about: str) -> Table:
    """The weakest first."""
    rows = sorted(scores["per_class"].items(), key=lambda item: item[1]["recall"])
    columns = {"recall": percent("Accuracy"), "top1": percent("Top-1"), "precision": percent("Precision")}
    columns = {name: column for name, column in columns.items() if rows and name in rows[0][1]}
    columns["samples"] = Column("Samples", ".0f")
    cells = [[label, *(row[name] for name in columns)] for label, row in rows]
    return Table("signs", f"Each sign of {about}", [Column("Sign"), *columns.values()], cells)


def _confusions_table(scores: dict[str, Any], about: str) -> Table:
    shown, read_as = of_runs.confusion_names(scores)
    wrong = sorted((row for row in scores["confusion"] if row[0] != row[1]), key=lambda row: -row[2])
    cells = [[shown[true], read_as[read], count] for true, read, count in wrong[:_MOST_CONFUSIONS]]
    columns = [Column("Shown"), Column("Read as"), Column("Times", ".0f")]
    return Table("confusions", f"The commonest confusions of {about}", columns, cells)


def _mistakes(mistakes: list[dict[str, Any]], dataset: Dataset | None) -> None:
    st.subheader("Most confident mistakes")
    captions = [
        f"{isolated(m['label'])} read as {isolated(m['read'] or 'nothing')}, {m['confidence']:.0%}" for m in mistakes
    ]
    if not mistakes:
        st.write("None.")
    elif not dataset:
        st.html("<p>" + "; ".join(captions) + ".</p>")
        st.caption("The dataset is not here, so they cannot be drawn.")
    else:
        samples = [dataset.by_id[mistake["sample"]] for mistake in mistakes]
        gallery([skeleton_html(dataset.landmarks(s), caption) for s, caption in zip(samples, captions, strict=True)])


@st.fragment
def _attention(folder: Path, config: RunConfig, dataset: Dataset) -> None:
    import torch

    from handspan.models.inputs import sample_input
    from handspan.models.model import Model
    from handspan.networks import family
    from handspan.networks.parts import Attending

    try:
        if not issubclass(family(config.recipe.family, config.family_origin), Attending):
            return
    except HandspanError as error:
        st.info(literal(str(error)))
        return
    st.subheader("Attention over time")
    label = st.selectbox("Sign", dataset.labels)
    samples = [sample for sample in dataset.samples if sample.label == label]
    sample = st.selectbox("Clip", samples, format_func=lambda sample: sample.source or str(sample.id))
    network = st.cache_resource(max_entries=2)(Model.load)(folder).network
    assert isinstance(network, Attending)
    with torch.no_grad():
        weights = network.attention(torch.from_numpy(sample_input(network, dataset, sample))[None])
    if weights is None:
        st.write("This variant pools without attention.")
        return
    sign = signing_part(dataset.landmarks(sample))
    left, right = st.columns([1, 3])
    left.html(skeleton_html(sign))
    with right:
        charts.show_figure(of_runs.attention(weights[0].tolist(), float(sign.times[-1] - sign.times[0])))
