from pathlib import Path
from typing import Any

import streamlit as st

from handspan.datasets import SPLITS, TESTED_ON, Dataset, open_dataset
from handspan.errors import HandspanError
from handspan.landmarks.activity import signing_part
from handspan.studies.records import bundled_studies
from handspan.training.runs import Run, list_runs
from handspan_apps.dashboard import charts
from handspan_apps.dashboard.widgets import archive_button, choose, gallery, is_owner, isolated, literal, skeleton_html


def show() -> None:
    st.title("Inspect")
    runs = {f"bundled-{run.name}": run for study in bundled_studies() for run in study.runs}
    if is_owner():
        runs = {run.name: run for run in list_runs() if run.state != "queued"} | runs
    run = choose("Run", runs, _describe, "run")
    if run.state != "finished" or not run.config:
        st.warning(literal(f"This run is {run.state}. {run.message}"))
        charts.curves({run.name: [run]}, "loss", "curves")
        return
    st.caption(
        literal(
            f"{run.name}. Split: {SPLITS[run.config.split]}. {run.result['parameters']:,} parameters, "
            f"trained in {run.result['seconds']:.0f} s."
        )
    )
    if run.folder:
        from handspan_apps.dashboard.views import publishing

        publishing.offer(run)
        archive_button("Download this run", run.folder)
    else:
        st.caption("Bundled results have no weights. Train the same variant to use it in the demo.")
    dataset = _dataset_of(run)
    if run.test:
        st.markdown(f"Tested on {TESTED_ON[run.tested_on or '']}.")
        _scores(run.test, dataset)
    else:
        st.info("This run was trained on everything, so it has no test to show.")
    left, right = st.columns(2)
    with left:
        st.subheader("Weights")
        charts.weight_sizes(run.result["weights"])
        st.caption("L1 and L2 push a layer to the left. Far to the left, it no longer passes anything on.")
    if run.test:
        with right:
            st.subheader("Calibration")
            charts.reliability(run.test["reliability"])
            st.caption(
                "Below the dotted line it is too sure of itself. Above it is usual: confidence allows for unknown "
                f"signs, and this test has none. Expected calibration error: {run.test['calibration_error']:.1%}."
            )
    if run.folder and dataset:
        _attention(run.folder, dataset)
    st.subheader("Curves")
    charts.curves({run.config.recipe.name: [run]}, "accuracy", "curves")


def _describe(run: Run) -> str:
    if not (config := run.config):
        return f"{run.name} ({run.state})"
    outcome = f"{run.test['accuracy']:.1%} on {run.tested_on}" if run.test else run.state
    origin = run.name[-4:] if run.folder else "bundled"
    return (
        f"{config.recipe.name} on {Path(config.dataset).name}, {config.split} fold {config.fold}, seed {config.seed}: "
        f"{outcome} ({origin})"
    )


def _dataset_of(run: Run) -> Dataset | None:
    assert run.config
    try:
        return run.config.open_dataset() if run.folder else open_dataset(run.config.dataset)
    except HandspanError:
        return None


def _scores(scores: dict[str, Any], dataset: Dataset | None) -> None:
    figures = {"accuracy": "Accuracy", "top5": "Top-5", "macro_f1": "Macro-F1", "declined": "Declined"}
    for column, (figure, title) in zip(st.columns(len(figures)), figures.items(), strict=True):
        column.metric(title, f"{scores[figure]:.1%}")
    st.subheader("Confusion")
    charts.confusion(scores)
    if len(scores["per_class"]) > charts.MOST_MATRIX_SIGNS:
        st.caption(f"Only the {charts.MOST_MATRIX_SIGNS} signs that are read worst.")
    left, right = st.columns([2, 1])
    with left:
        charts.bars({label: row["recall"] for label, row in scores["per_class"].items()}, "Recall by sign")
    with right:
        charts.bars({signer: row["accuracy"] for signer, row in scores["per_signer"].items()}, "Recall by signer")
    st.subheader("Most confident mistakes")
    if not scores["mistakes"] or not dataset:
        st.write("The dataset is no longer here, so they cannot be drawn." if scores["mistakes"] else "None.")
        return
    gallery(
        [
            skeleton_html(
                dataset.landmarks(dataset.by_id[m["sample"]]),
                f"{isolated(m['label'])} read as {isolated(m['read'])}, {m['confidence']:.0%}",
            )
            for m in scores["mistakes"]
        ]
    )


@st.fragment
def _attention(folder: Path, dataset: Dataset) -> None:
    import torch

    from handspan.models.config import read_config
    from handspan.models.inputs import sample_input
    from handspan.models.model import Model
    from handspan.networks import family
    from handspan.networks.parts import Attending

    config = read_config(folder)
    if not issubclass(family(config.recipe.family, config.family_origin), Attending):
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
        charts.attention(weights[0].tolist(), float(sign.times[-1] - sign.times[0]))
