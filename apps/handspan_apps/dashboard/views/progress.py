"""Studies that are under way, or that stopped before their end."""

from urllib.parse import quote

import streamlit as st

from handspan.studies.planning import create_study, definition_of
from handspan.studies.records import Study, read_study
from handspan.studies.running import cancel_study, start_study
from handspan_apps.dashboard import charts
from handspan_apps.dashboard.views import publishing
from handspan_apps.dashboard.widgets import counted_runs, describe_study, errors_shown, literal

_MOST_LISTED = 8


def counted(study: Study) -> str:
    return f"{study.finished} of {counted_runs(len(study.runs))} finished"


def show(studies: list[Study]) -> None:
    """The latest and the running ones in full, and a line for each other that can be resumed."""
    own = [study for study in studies if study.folder]
    for index, study in enumerate(own):
        if not index or study.state == "running":
            with st.container(border=True):
                is_running = study.state == "running"
                st.fragment(_panel, run_every=1.5 if is_running else None)(study, is_running)
    stopped = [study for study in own[1:] if study.state != "running" and study.waiting]
    _lines(stopped[:_MOST_LISTED])
    if stopped[_MOST_LISTED:]:
        older = st.selectbox("Older studies that can be resumed", stopped[_MOST_LISTED:], None, describe_study)
        _lines([older] if older else [])


def _lines(studies: list[Study]) -> None:
    for study in studies:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{literal(describe_study(study))}**: {study.state}, {counted(study)}")
            resume_button(study)


def _panel(study: Study, was_running: bool) -> None:
    assert study.folder
    folder, study = study.folder, read_study(study.folder) if was_running else study
    if was_running and study.state != "running":
        st.rerun()
    st.markdown(f"**{literal(describe_study(study))}**: {study.state}")
    st.progress(study.done, counted(study))
    if study.finished and not study.publish_as:
        st.html(
            f'<a href="/dashboard/?study={quote(study.name)}" target="_self" style="color: inherit">See its results</a>'
        )
    for run in [run for run in study.runs if run.message][:5]:
        st.warning(literal(f"{run.name} {run.state}: {run.message}"))
    running = (run.config.split for run in study.runs if run.config and run.state == "running")
    split = next(running, study.splits[0] if study.splits else "")
    runs = {variant: study.runs_of(variant, split) for variant in study.variants}
    if (curves := charts.chosen_curves(runs, "accuracy", f"shown-{study.name}")).traces:
        charts.draw(curves._replace(height=300), f"live-{study.name}")
    if study.state == "running":
        st.button("Cancel", on_click=cancel_study, args=(folder,), key=f"cancel-{study.name}")
        return
    resume_button(study)
    if any(run.state == "diverged" for run in study.runs):
        st.caption("A run that diverged would do so again. Make a variant with a lower learning rate instead.")
    if study.publish_as:
        publishing.outcome_of(study)
    elif study.finished:
        publishing.offer_best(study)


def resume_button(study: Study) -> None:
    if study.folder and study.waiting and study.state != "running":
        with errors_shown():
            if st.button("Resume", key=f"resume-{study.name}"):
                start_study(study.folder)
                st.rerun()


def repeat_button(study: Study) -> None:
    with errors_shown():
        if st.button("Train it again here"):
            start_study(create_study(definition_of(study)))
            st.success("It has started; the Train page shows how far it is.")
