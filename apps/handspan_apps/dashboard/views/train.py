from dataclasses import replace
from pathlib import Path

import streamlit as st

from handspan.datasets import SPLITS, Dataset, dataset_names, default_split, fold_count, open_dataset
from handspan.errors import HandspanError
from handspan.studies import suggestions
from handspan.studies.built_in import BUILT_IN, SUMMARIES
from handspan.studies.definitions import Definition, Plan, Row, compared_with_first
from handspan.studies.estimates import estimate_seconds
from handspan.studies.own_variants import forget_variant, own_variants, save_variant
from handspan.studies.planning import create_study, plan_runs
from handspan.studies.records import list_studies
from handspan.studies.running import start_study
from handspan.studies.study_files import read_definition
from handspan_apps.dashboard import query
from handspan_apps.dashboard.views import progress, publishing, variant_form
from handspan_apps.dashboard.widgets import counted_runs, duration, errors_shown, literal

_OWN, _FILE = "My own choice of variants", "From a TOML file"
_BOTH = "signer,random"
_SPLIT_NAMES = {_BOTH: "By signer, and also at random", "signer": "By signer"} | {
    split: text.capitalize() for split, text in SPLITS.items() if split != "signer"
}
_MOST_SEEDS, _MOST_EPOCHS = 50, 100_000


def show() -> None:
    st.title("Train")
    progress.show(studies := list_studies()[0])
    st.subheader("New study")
    with errors_shown():
        _new_study(sum(study.finished for study in studies if study.state != "running"))
    publishing.show_models()


def _new_study(finished_runs: int) -> None:
    if not (name := query.choose_linked("Dataset", {name: name for name in dataset_names()}, str, "dataset")):
        return
    dataset = open_dataset(name)
    if not (definition := _definition(dataset)):
        return
    count, seconds, notes = _preview((repr(definition), dataset.fingerprint, finished_runs), definition)
    runs = counted_runs(count)
    st.info(f"{runs}, about {duration(seconds)} on this machine." if seconds else f"{runs}, all finished already.")
    if definition.plan.data != name:
        st.caption(literal(f"The file names its own dataset, {definition.plan.data}, so that one is used."))
    for note in notes:
        st.caption(literal(note))
    if st.button("Start", type="primary"):
        with st.spinner("Starting"):
            start_study(create_study(definition))
        st.rerun()


@st.cache_data(ttl=30, show_spinner="Timing a few steps")
def _preview(key: tuple[object, ...], _definition: Definition) -> tuple[int, float, list[str]]:
    configs = plan_runs(_definition)
    notes = []
    if len(_definition.variants) > 1 and len({(config.fold, config.seed) for config in configs}) < 3:
        notes.append("To tell variants apart, use three or more folds or seeds.")
    available = fold_count(configs[0].open_dataset().samples, configs[0].split)
    if len(_definition.variants) > 1 and 0 < _definition.plan.folds < available:
        notes.append(
            f"All {available} folds would tell variants apart much better; more seeds do not make up for them."
        )
    if {v.refit for v in _definition.variants} != {config.recipe.refit for config in configs}:
        notes.append("So that all learn from the same samples, each is trained again with its validation part.")
    if starts := sorted({Path(config.recipe.init).name for config in configs if config.terms}):
        notes.append(f"What starts from {' or '.join(starts)} is, like it, for non-commercial use only.")
    return len(configs), estimate_seconds(configs), notes


def _definition(dataset: Dataset) -> Definition | None:
    fitting = [title for title, study in BUILT_IN.items() if suggestions.suits(study.variants[0], dataset)]
    choice = st.radio("Study", [_OWN, *fitting, _FILE], horizontal=True)
    if choice == _FILE:
        if not (file := st.file_uploader("A study file", "toml", max_upload_size=1)):
            return None
        definition = read_definition(file.getvalue(), file.name)
        return replace(
            definition, plan=definition.plan.model_copy(update={"data": definition.plan.data or dataset.name})
        )
    if choice != _OWN:
        st.caption(SUMMARIES[choice])
        return replace(BUILT_IN[choice], plan=_plan(dataset))
    rows, plan = _chosen_variants(dataset), _plan(dataset)
    if not rows:
        raise HandspanError("Choose at least one variant.")
    title = " and ".join(rows) if len(rows) < 3 else f"{next(iter(rows))} and others"
    return compared_with_first(title, list(rows.values()), plan)


def _chosen_variants(dataset: Dataset) -> dict[str, Row]:
    fitting, key = suggestions.presets_for(dataset), f"variants-{dataset.name}"
    recommended, reason = suggestions.recommended(dataset, fitting)

    def offered() -> dict[str, Row]:
        own = {name: row for name, row in own_variants().items() if row["preset"] in fitting}
        return own | {name: {"preset": name} for name in fitting}

    rows = offered()
    if st.session_state.setdefault("planned-dataset", dataset.name) != dataset.name:
        for parameter in ("variant", "split", "folds"):  # those were chosen for another dataset
            query.remember(parameter)
        st.session_state["planned-dataset"] = dataset.name
    query.restore(key, "variant", [recommended], list)
    picker = st.container()
    with st.expander("Make a variant or a sweep of your own"), errors_shown():
        if row := variant_form.ask(fitting, recommended):
            st.session_state[key] = list(dict.fromkeys([*st.session_state[key], save_variant(row)]))
            rows = offered()
        if own := [name for name in rows if name not in fitting]:
            with st.container(horizontal=True, vertical_alignment="bottom"):
                name = st.selectbox("A variant of yours", own, format_func=lambda x: variant_form.describe(rows[x]))
                st.button("Forget it", on_click=forget_variant, args=(name,))
    st.session_state[key] = [name for name in st.session_state[key] if name in rows]
    chosen = picker.multiselect("Variants (the others are compared with the first)", list(rows), key=key)
    picker.caption(literal(f"Recommended: {recommended}. {reason}"))
    query.remember("variant", *chosen)
    return {name: rows[name] for name in chosen}


def _plan(dataset: Dataset) -> Plan:
    """Its fields do not depend on the variants, so adding one changes none of them."""
    usual, splits = default_split(dataset.samples), list(_SPLIT_NAMES)
    columns = st.columns([3, 1, 1, 1])
    query.restore(key := f"split-{dataset.name}", "split", usual, lambda texts: splits[splits.index(texts[0])])
    split = columns[0].selectbox("Split", splits, format_func=_SPLIT_NAMES.__getitem__, key=key)
    query.remember("split", split)
    most = max(fold_count(dataset.samples, part) for part in split.split(","))
    with columns[1]:
        folds = _number("Folds", f"folds-{dataset.name}-{most}", min(most, 3), most)
    with columns[2]:
        seeds = _number("Seeds", "seeds", 1, _MOST_SEEDS)
    with columns[3]:
        epochs = _number("Epochs", "epochs", None, _MOST_EPOCHS)
    if usual == "all" and len(dataset.labels) > 1:
        st.caption(
            "Each sign has one take, and a take is never split. Record a second take of each to get a test score."
        )
    return Plan(data=dataset.name, split=split, folds=folds, seeds=seeds or 1, epochs=epochs)


def _number(label: str, key: str, default: int | None, most: int) -> int:
    query.restore(key, label.lower(), default, lambda texts: min(most, max(1, int(texts[0]))))
    value = st.number_input(label, 1, most, None, key=key, placeholder="as preset" if default is None else None)
    query.remember(label.lower(), None if value == default else value)
    return value or default or 0
