import io
import zipfile
from pathlib import Path

import streamlit as st

from handspan.studies import reports
from handspan.studies.built_in import SUMMARIES
from handspan.studies.comparisons import Comparison, comparisons_of
from handspan.studies.latex import latex_text
from handspan.studies.records import Study
from handspan.studies.selections import by_variant, study_of, with_other_splits
from handspan.studies.tables import markdown_text
from handspan.training.runs import Run, list_runs
from handspan_apps.dashboard import charts, query
from handspan_apps.dashboard.views import progress, publishing
from handspan_apps.dashboard.views.inspect import describe_run, run_key
from handspan_apps.dashboard.widgets import counted_runs, describe_study, is_owner, literal, visible_studies
from handspan_apps.figures import of_studies

_CHOSEN = "chosen"
_FEW_FOLDS = 4
_CURVES = {"accuracy": "Top-1", "loss": "Loss", "mse": "MSE"}
_BADGES = {"holds": "green", "overstated": "orange", "reversed": "red", "not distinguishable": "gray"}


def show() -> None:
    st.title("Compare")
    studies = [study for study in visible_studies() if not study.publish_as]
    options: dict[str, Study | None] = {study.name: study for study in studies if study.finished}
    options[_CHOSEN] = None
    name = query.choose_linked("Study", {name: name for name in options}, lambda x: _describe(options[x]), "study")
    if not (study := name and (options[name] or _chosen_runs(studies))):
        return
    if study.origin == "bundled":
        st.caption(SUMMARIES[study.title])
    if study.state != "finished":
        st.info(f"This study is {study.state}: {progress.counted(study)}. What follows is from those.")
        progress.resume_button(study)
    widened = study if study.origin == "chosen" else with_other_splits(study, studies)
    comparison, comparisons, baseline = _choices(widened)
    if not comparison.scores:
        st.info("These runs were trained on everything, so they have no test score.")
    for caution in comparison.cautions:
        st.warning(literal(caution))
    _differences(comparison, baseline)
    st.subheader("Leaderboard")
    charts.show_table(reports.leaderboard_table(comparison))
    if comparison.scores:
        _sweeps(comparison)
        _claims(comparison)
        _splits([other for other in comparisons if other.scores])
    st.subheader("Details")
    _details(comparison)
    _for_a_paper(study, comparisons, baseline)
    if is_owner() and study.origin not in ("chosen", "bundled"):
        st.subheader("For the demo")
        publishing.offer_best(study)


def _describe(study: Study | None) -> str:
    return describe_study(study) if study else "Any runs that I choose, across studies"


def _chosen_runs(studies: list[Study]) -> Study | None:
    every = [*(list_runs() if is_owner() else []), *(run for study in studies for run in study.runs)]
    runs = {run_key(run): run for run in every if run.state == "finished"}
    variants = {min(map(run_key, group)): group for group in by_variant(runs.values())}
    picked: list[Run] = []
    for title, parameter, groups in (
        ("Variants, with all their runs", "variant", variants),
        ("Single runs", "run", {name: [run] for name, run in runs.items()}),
    ):
        key, asked = f"chosen-{parameter}", st.query_params.get_all(parameter)
        if missing := [name for name in asked if name not in groups]:
            st.warning(literal(f"There is no run called {missing[0]} here."))
        st.session_state.setdefault(key, [name for name in asked if name in groups])
        titles = {name: _describe_runs(group) for name, group in groups.items()}
        names = st.multiselect(title, list(groups), format_func=titles.__getitem__, key=key)
        query.remember(parameter, *names)
        picked += [run for name in names for run in groups[name]]
    return study_of(picked) if picked else None


def _describe_runs(runs: list[Run]) -> str:
    if len(runs) == 1 or not (config := runs[0].config):
        return describe_run(runs[0])
    about = f"{config.recipe.name} on {Path(config.dataset).name}, {config.recipe.epochs} epochs"
    return f"{about}: {counted_runs(len(runs))} ({min(run.name for run in runs)[-4:]})"


def _choices(study: Study) -> tuple[Comparison, list[Comparison], str]:
    """The comparison to show, those on every split, and the baseline."""
    columns = st.columns(3)
    comparisons = comparisons_of(study)
    tested = [comparison for comparison in comparisons if comparison.scores]
    scores = [score for score in (tested[0].scores if tested else []) if all(score in c.scores for c in tested)]
    if scores:
        titles = {reports.score_title(score, tested[0].is_spelling): score for score in scores}
        note = "Accuracy counts a declined sign as wrong. Top-1 does not, as in most published tables."
        score = titles[columns[1].selectbox("Score", list(titles), help=note)]
        comparisons = [c if c.score == score else Comparison(study, c.split, score) for c in comparisons]
    splits = {reports.whom_tested(comparison).capitalize(): comparison for comparison in comparisons}
    comparison = splits[columns[0].selectbox("Tested on", list(splits))]
    baseline = columns[2].selectbox("Baseline", list(comparison.runs), disabled=len(comparison.runs) < 2)
    return comparison, comparisons, baseline


def _differences(comparison: Comparison, baseline: str) -> None:
    if not (findings := reports.findings(comparison, baseline)):
        return
    st.subheader("Which differences are real?")
    st.markdown("  \n".join(f"**{literal(lead)}:** {literal(names)}" for lead, names in findings))
    st.caption(
        "One run of each says nothing of what another seed would do. Add folds or seeds to get intervals."
        if len(comparison.shared) == 1
        else f"In points, after {reports.extent(comparison)}. {reports.SIMULTANEOUS} "
        "A difference that is not distinguishable may still be real."
    )
    if 1 < (folds := len({fold for fold, _ in comparison.shared})) <= _FEW_FOLDS:
        st.caption(
            f"With {folds} folds only a very large difference can show. More folds help most; more seeds do little."
        )
    charts.show_figure(of_studies.differences(comparison, baseline))
    with st.expander("The differences as a table"):
        charts.show_table(reports.differences_table(comparison, baseline))


def _sweeps(comparison: Comparison) -> None:
    if figures := of_studies.sweep_figures(comparison):
        st.subheader("Score against setting")
        columns = st.columns(min(2, len(figures)))
        for index, figure in enumerate(figures):
            with columns[index % 2]:
                charts.show_figure(figure)


def _claims(comparison: Comparison) -> None:
    if (table := reports.claims_table(comparison)).rows:
        st.subheader("Claims")
        rows = [
            f"| :{_BADGES[verdict]}-badge[{verdict}] | {literal(claim)} | {literal(evidence)} |"
            for verdict, claim, evidence in table.rows
        ]
        st.markdown("\n".join(["| Verdict | Claim | Evidence |", "|---|---|---|", *rows]))
        charts.table_downloads(table)


def _splits(comparisons: list[Comparison]) -> None:
    first = comparisons[0]
    on_strangers = (first.split, first.tested_on) == ("signer", "unseen signers")
    st.subheader("Does it hold for a new signer?" if on_strangers else f"Tested on {reports.whom_tested(first)}")
    charts.show_figure(of_studies.scores_by_split(comparisons))
    if not on_strangers:
        st.caption(
            "To learn how it does for a stranger, use the signer split, with people whom no starting model has seen."
        )
        return
    flatters = " A random split tests on the people that a model was trained on, so it flatters."
    st.caption(
        "These intervals also hold how much signers differ, which paired differences leave out."
        + flatters * any(comparison.split == "random" for comparison in comparisons)
    )


@st.fragment
def _details(comparison: Comparison) -> None:
    parts = ["By signer", "By sign", "Curves", "Time"] if comparison.scores else ["Curves"]
    parts += ["Settings"] * (len(comparison.study.variants) > 1)
    part = st.segmented_control("Detail", parts, default=parts[0], required=True, label_visibility="collapsed")
    if part == "By signer":
        charts.show_table(reports.signers_table(comparison))
    elif part == "By sign":
        charts.show_table(reports.signs_table(comparison))
    elif part == "Time":
        charts.show_figure(of_studies.score_against_time(comparison))
    elif part == "Settings":
        charts.show_table(reports.settings_table(comparison.study))
    else:
        figures = [name for name in _CURVES if any(name in run.history for run in comparison.counted)]
        figure = st.radio("Figure", figures, format_func=_CURVES.__getitem__, horizontal=True) or "loss"
        curves = charts.chosen_curves(comparison.planned, figure, f"curves-{comparison.study.name}")
        if curves.traces:
            charts.show_figure(curves)
        st.caption("A line is the mean over seeds and folds, and its band their range.")


def _for_a_paper(study: Study, comparisons: list[Comparison], baseline: str) -> None:
    def everything() -> io.BytesIO:
        from handspan_apps.paper import paper_files

        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in paper_files(comparisons, baseline):
                archive.writestr(name, data)
        return content

    def packed() -> io.BytesIO:
        from handspan.sharing.study_archives import pack_study

        pack_study(study, content := io.BytesIO(), with_data)
        return content

    st.subheader("For a paper")
    methods = reports.methods(comparisons)
    st.write(literal(methods))
    texts = {"LaTeX": ("tex", lambda: latex_text(methods)), "Markdown": ("md", lambda: markdown_text(methods))}
    charts.downloads("methods", "methods", texts)  # type: ignore[arg-type]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button("Download every table and figure", everything, f"{study.name}-paper.zip", on_click="ignore")
        st.download_button(
            "Download every run as CSV",
            lambda: reports.runs_csv(comparisons[0].study),
            f"{study.name}.csv",
            on_click="ignore",
        )
        if study.origin != "chosen":
            place = st.container(width="content")
            with_data = study.origin != "bundled" and st.checkbox("with its dataset, which names the signers", True)
            place.download_button("Pack this study", packed, f"{study.name}.zip", on_click="ignore")
    if is_owner() and study.origin == "loaded":
        progress.repeat_button(study)
