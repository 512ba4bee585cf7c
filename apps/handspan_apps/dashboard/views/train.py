from dataclasses import replace

import streamlit as st

from handspan.datasets import SPLITS, Dataset, dataset_names, default_split, fold_count, open_dataset
from handspan.errors import HandspanError
from handspan.models.config import RunConfig
from handspan.networks import DEFAULT_PRESETS, Recipe, preset, presets
from handspan.studies.definitions import BUILT_IN, Definition, Plan, compared_with_first, parse_definition
from handspan.studies.planning import create_study, estimate_seconds, plan_runs
from handspan.studies.records import Study, list_studies, read_study
from handspan.studies.running import cancel_study, start_study
from handspan.workers import core_count
from handspan_apps.dashboard import charts
from handspan_apps.dashboard.views import publishing, variant_form
from handspan_apps.dashboard.widgets import choose, counted_runs, describe_study, duration, errors_shown, literal
from handspan_apps.demo.gpu import IS_ZERO_GPU

_OWN, _FILE = "My own choice of variants", "From a TOML file"
_BOTH = "signer,random"
_SPLIT_NAMES = {_BOTH: "Unseen signers and a random split"} | {
    split: text.capitalize() for split, text in SPLITS.items()
}


def show() -> None:
    st.title("Train")
    studies, _ = list_studies()
    for study in [study for study in studies[1:] if study.state in ("running", "interrupted")][:4] + studies[:1]:
        with st.container(border=True):
            st.fragment(_progress, run_every=1.5 if study.state == "running" else None)(study, study.state == "running")
    st.subheader("New study")
    dataset = open_dataset(choose("Dataset", {name: name for name in dataset_names()}, str, "dataset"))
    if not (definition := _definition(dataset)):
        return
    configs = plan_runs(definition)
    seconds = _estimate(tuple(config.name for config in configs), configs)
    runs = counted_runs(len(configs))
    st.info(
        f"{runs}, about {duration(seconds)} on this machine." if seconds else f"{runs}, all of them finished already."
    )
    if st.button("Start", type="primary"):
        with st.spinner("Starting"):
            start_study(create_study(definition))
        st.rerun()


@st.cache_data(ttl=30, show_spinner="Timing a few steps")
def _estimate(names: tuple[str, ...], _configs: list[RunConfig]) -> float:
    return estimate_seconds(_configs, core_count(), "cpu" if IS_ZERO_GPU else "auto")


def _definition(dataset: Dataset) -> Definition | None:
    fitting = [title for title, study in BUILT_IN.items() if study.variants[0].task.input.kind == dataset.kind]
    choice = st.radio("Study", [_OWN, *fitting, _FILE], horizontal=True)
    if choice == _FILE:
        if not (file := st.file_uploader("A study file", "toml", max_upload_size=1)):
            return None
        definition = parse_definition(file.getvalue().decode("utf-8-sig", "replace"), file.name.rpartition(".")[0])
        return replace(
            definition, plan=definition.plan.model_copy(update={"data": definition.plan.data or dataset.name})
        )
    if choice != _OWN:
        return replace(BUILT_IN[choice], plan=_plan(dataset, is_comparison=True))
    if not (variants := _own_variants(dataset)):
        raise HandspanError("Choose at least one variant.")
    title = variants[0].name + (f" and {len(variants) - 1} more" if len(variants) > 1 else "")
    return compared_with_first(title, variants, _plan(dataset, is_comparison=len(variants) > 1))


def _own_variants(dataset: Dataset) -> list[Recipe]:
    fitting = [name for name, row in presets().items() if row.recipe.task.input.kind == dataset.kind]
    own: dict[str, Recipe] = st.session_state.setdefault(f"own-{dataset.kind}", {})
    key = f"variants-{dataset.kind}"
    st.session_state.setdefault(key, [DEFAULT_PRESETS[dataset.kind]])
    picker = st.container()
    with st.expander("Make a variant of your own"), errors_shown():
        if variant := variant_form.ask(fitting):
            if variant.name in presets():
                raise HandspanError(f"{variant.name} is a preset; give your variant another name.")
            own[variant.name] = variant
            st.session_state[key] = list(dict.fromkeys([*st.session_state[key], variant.name]))
    chosen = picker.multiselect("Variants (the others are compared with the first)", [*own, *fitting], key=key)
    return [own.get(name) or preset(name) for name in chosen]


def _plan(dataset: Dataset, is_comparison: bool) -> Plan:
    usual = default_split(dataset.samples)
    columns = st.columns([3, 1, 1, 1])
    first = _BOTH if is_comparison and usual == "signer" else usual
    split = columns[0].selectbox("Split", list(_SPLIT_NAMES), list(_SPLIT_NAMES).index(first), _SPLIT_NAMES.__getitem__)
    most = max(fold_count(dataset.samples, part) for part in split.split(","))
    folds = columns[1].number_input("Folds", 1, most, min(most, 3) if is_comparison else 1)
    seeds = columns[2].number_input("Seeds", 1, 50, 3 if is_comparison else 1)
    epochs = columns[3].number_input("Epochs", 1, 100_000, None, placeholder="as preset")
    if usual == "all" and len(dataset.labels) > 1:
        st.caption(
            "Each sign has one take, and a take is never split. Record a second take of each to get a test score."
        )
    return Plan(data=dataset.name, split=split, folds=folds, seeds=seeds, epochs=epochs or 0)


def _progress(study: Study, was_running: bool) -> None:
    assert study.folder
    folder, study = study.folder, read_study(study.folder)
    state = study.state
    if was_running and state != "running":
        st.rerun()
    finished = [run for run in study.runs if run.state == "finished"]
    st.markdown(f"**{literal(describe_study(study))}**: {state}")
    st.progress(min(1.0, study.done), f"{len(finished)} of {counted_runs(len(study.runs))} finished")
    for run in [run for run in study.runs if run.message][:5]:
        st.warning(literal(f"{run.name} {run.state}: {run.message}"))
    split = next(
        (run.config.split for run in study.runs if run.config and run.state == "running"),
        study.splits[0] if study.splits else "",
    )
    charts.curves(
        {variant: study.runs_of(variant, split) for variant in study.variants}, "accuracy", f"live-{study.name}"
    )
    with errors_shown():
        if state == "running":
            st.button("Cancel", on_click=cancel_study, args=(folder,), key=f"cancel-{study.name}")
        elif len(finished) < len(study.runs) and st.button("Resume", key=f"resume-{study.name}"):
            start_study(folder)
            st.rerun()
        if state == "finished" and finished:
            publishing.offer(max(finished, key=lambda run: (run.history.get("validation_accuracy") or [0])[-1]))
            st.caption("That sends the run that did best in validation. The Compare page has the results.")
