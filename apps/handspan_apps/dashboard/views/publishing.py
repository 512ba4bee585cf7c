"""From a run or a study to a model in the demo."""

from pathlib import Path
from urllib.parse import quote

import streamlit as st

from handspan import workspace
from handspan.models.catalog import published_models
from handspan.studies import reports
from handspan.studies.comparisons import comparisons_of
from handspan.studies.planning import create_final_training
from handspan.studies.records import Study, find_study
from handspan.studies.running import is_published, start_study
from handspan.training.runs import Run
from handspan_apps.dashboard.widgets import archive_button, errors_shown, isolated, literal


def _usual_name(dataset: str, variant: str) -> str:
    name = f"{Path(dataset).name}-{variant}"
    return name if workspace.is_safe_name(name) else "my-model"


def _announce(name: str) -> None:
    st.html(f'The demo now offers {isolated(name)}. <a href="/?model={quote(name)}" target="_self">Try it</a>')
    archive_button("Download this model", workspace.models_folder() / name)


def offer(run: Run) -> None:
    """This very run."""
    from handspan.models.publishing import publish

    assert run.folder and run.config
    with st.form(f"publish-{run.name}", border=False):
        left, right = st.columns([3, 2], vertical_alignment="bottom")
        name = left.text_input("Name in the demo", _usual_name(run.config.dataset, run.config.recipe.name))
        is_pressed = right.form_submit_button("Use in the demo", type="primary")
    if is_pressed:
        with errors_shown():
            _announce(publish(run.folder, name).name)


def offer_best(study: Study) -> None:
    """The variant that the study's most demanding test ranks first, trained on all the data."""
    if not (comparisons := comparisons_of(study)):
        return
    comparison = comparisons[0]
    rows = {row["name"]: row for row in comparison.rows if row["runs"]}
    variant = next(iter(rows))
    if len(rows) > 1:
        title = "Variant for the demo" + (" (the best first)" if comparison.scores and comparison.shared else "")
        variant = st.selectbox(title, list(rows), key=f"best-{study.name}-{variant}")
    run = next(iter(comparison.runs[variant].values()))
    if comparison.split == "all" and run.folder:
        offer(run)
        return
    with st.form(f"final-{study.name}", border=False), errors_shown():
        left, right = st.columns([3, 2], vertical_alignment="bottom")
        name = left.text_input("Name in the demo", _usual_name(study.dataset, variant))
        if right.form_submit_button("Use in the demo", type="primary"):
            start_study(folder := create_final_training(study, variant, name))
            st.session_state["final-training"] = (study.name, folder.name)
            st.rerun()
    if (score := rows[variant][comparison.score]) is not None:
        scored = f"{reports.score_title(comparison.score, comparison.is_spelling).lower()} {score:.1%}"
        tested = f"{scored} on {reports.whom_tested(comparison)}"
        st.caption(literal(f"That trains {variant} ({tested}) once more, on all the data, and then publishes it."))
    source, final = st.session_state.get("final-training", ("", ""))
    if source == study.name and (started := find_study(final)):
        st.info(literal(f"{started.publish_as} is {'published' if is_published(started) else 'training'}; see Train."))


def outcome_of(study: Study) -> None:
    """Of a study that trains a model for the demo."""
    if is_published(study):
        _announce(study.publish_as)
    elif study.finished:
        st.warning(literal(f"It is trained, but the demo does not offer it as {study.publish_as}."))
        offer(study.runs[0])


def show_models() -> None:
    with st.expander("Download a published model"):
        models = {folder.name: folder for folder in published_models()}
        own_first = sorted(models, key=lambda name: models[name].parent != workspace.models_folder())
        archive_button("Download the model", models[st.selectbox("Published model", own_first)])
