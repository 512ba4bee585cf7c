from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from handspan import housekeeping
from handspan.datasets import Dataset, Sample, dataset_names, edits, open_dataset
from handspan.errors import HandspanError
from handspan_apps.dashboard import charts
from handspan_apps.dashboard.actions import outcome
from handspan_apps.dashboard.views import managing
from handspan_apps.dashboard.widgets import archive_button, choose, errors_shown, literal, skeleton_html
from handspan_apps.import_report import UNNAMED

_PER_PAGE = 18
# Streamlit's own columns would stack on a phone, one sample to a screen.
_STYLE = """<style>
.st-key-samples { display: grid; gap: 12px; grid-template-columns: repeat(9, minmax(0, 1fr)); align-items: start }
@media (max-width: 1000px) { .st-key-samples { grid-template-columns: repeat(6, minmax(0, 1fr)) } }
@media (max-width: 640px) { .st-key-samples { grid-template-columns: repeat(3, minmax(0, 1fr)) } }
.st-key-samples p { overflow-wrap: anywhere }
</style>"""


@dataclass
class Selection:
    """The ticked samples of one dataset, on all its pages."""

    dataset: str
    ids: set[int] = field(default_factory=set)

    def toggle(self, id: int, key: str) -> None:
        self.ids.add(id) if st.session_state[key] else self.ids.discard(id)

    def replace(self, ids: set[int]) -> None:
        self.ids = ids


def show() -> None:
    managing.follow_renaming()
    name = choose("Dataset", {name: name for name in dataset_names()}, str, "dataset")
    dataset = None
    with errors_shown():  # a damaged one can still be deleted
        dataset = open_dataset(name)
        _summary(dataset)
        _samples(dataset)
        _counts(dataset)
        archive_button("Download this dataset", dataset.folder)
    if dataset is None or not dataset.is_bundled:
        managing.show(name, dataset)
    outcome("dataset").show()


def _summary(dataset: Dataset) -> None:
    st.caption(
        f"Samples: {len(dataset):,} {dataset.kind}s. Signs: {len(dataset.labels)}. Signers: {len(dataset.signers)}. "
        f"Tracker: {literal(', '.join(dataset.trackers))}."
    )
    if not dataset.is_complete:
        st.warning("Its import has not finished. Import the same source again, and it will resume.")


def _counts(dataset: Dataset) -> None:
    signers = Counter(sample.signer for sample in dataset.samples)
    left, right = st.columns([2, 1])
    with left:
        charts.bars({label: dataset.label_counts[label] for label in dataset.labels}, "Samples by sign", is_share=False)
    with right:
        charts.bars({name or UNNAMED: signers[name] for name in dataset.signers}, "Samples by signer", is_share=False)


def _samples(dataset: Dataset) -> None:
    selection: Selection | None = st.session_state.get("selection")
    if selection is None or selection.dataset != dataset.name:
        selection = st.session_state["selection"] = Selection(dataset.name)
    selection.ids &= dataset.by_id.keys()
    matching, shown = _filtered(dataset)
    st.html(_STYLE)
    with st.container(key="samples"):
        for sample in shown:
            with st.container(gap=None):
                st.html(skeleton_html(dataset.landmarks(sample)))
                key = f"tick-{dataset.name}-{sample.id}"
                st.session_state[key] = sample.id in selection.ids
                st.checkbox(
                    literal(sample.label),
                    key=key,
                    help=literal(f"Sample {sample.id}, by {sample.signer or 'someone unnamed'}. {sample.source}"),
                    on_change=selection.toggle,
                    args=(sample.id, key),
                    disabled=dataset.is_bundled,
                )
                if len(dataset.signers) > 1:
                    st.caption(literal(sample.signer or UNNAMED))
    if dataset.is_bundled:
        st.caption("A bundled dataset cannot be changed.")
    else:
        _selecting(selection, {sample.id for sample in matching})
        _editing(dataset, selection)


def _filtered(dataset: Dataset) -> tuple[list[Sample], list[Sample]]:
    """The samples that match the filters, and those of them that are on the page."""
    matching, choices = dataset.samples, [dataset.name]
    takes = list(dict.fromkeys(sample.take for sample in matching if sample.take))
    filters = {"label": ("Sign", dataset.labels), "signer": ("Signer", dataset.signers)}
    filters |= {"take": ("Take", takes)} if takes else {}
    with st.container(horizontal=True):
        for name, (title, options) in filters.items():
            key = f"filter-{name}-{dataset.name}"
            wanted = st.selectbox(title, options, None, lambda text: text or UNNAMED, key, placeholder="All")
            if wanted is not None:
                matching = [sample for sample in matching if getattr(sample, name) == wanted]
            choices.append(repr(wanted))
        pages, key = max(1, -(-len(matching) // _PER_PAGE)), f"page-{choices}"
        st.session_state[key] = min(st.session_state.get(key, 1), pages)
        page = st.number_input(f"Page, of {pages}", 1, pages, key=key)
    return matching, matching[(page - 1) * _PER_PAGE : page * _PER_PAGE]


def _selecting(selection: Selection, matching: set[int]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            f"Select all {len(matching):,} that match the filters",
            "select-all",
            on_click=selection.replace,
            args=(matching,),
            disabled=not matching,
        )
        st.button("Select none", on_click=selection.replace, args=(set(),), disabled=not selection.ids)
        hidden = len(selection.ids - matching)
        st.caption(
            f"{len(selection.ids):,} selected" + (f", {hidden:,} of them outside the filters." if hidden else ".")
        )


def _editing(dataset: Dataset, selection: Selection) -> None:
    result, count, is_empty = outcome("samples"), f"{len(selection.ids):,}", not selection.ids

    def edit(make: Callable[[set[int]], object]) -> object:
        if not selection.ids:  # a repeated click
            return None
        done = make(selection.ids)
        selection.ids = set()
        return done

    def relabel(ids: set[int]) -> str:
        edits.relabel(dataset, ids, st.session_state["new-label"])
        return f"Relabelled {len(ids):,}."

    def reassign(ids: set[int]) -> str:
        if not st.session_state["new-signer"].strip():
            raise HandspanError("Name the signer first.")
        edits.reassign(dataset, ids, st.session_state["new-signer"])
        return f"Changed the signer of {len(ids):,}."

    def delete(ids: set[int]) -> str:
        edits.delete(dataset, ids)
        return f"Deleted {len(ids):,}."

    for column, (name, label, make) in zip(
        st.columns(2),
        (("label", f"Relabel {count}", relabel), ("signer", f"Change the signer of {count}", reassign)),
        strict=True,
    ):
        with column, st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(f"New {name}", key=f"new-{name}")
            result.button(label, partial(edit, make), name, disabled=is_empty)
    with st.container(horizontal=True):
        result.button(f"Delete {count}", partial(edit, delete), "delete", disabled=is_empty)
        result.button_that_asks(
            f"Erase {count} for good",
            f"Erase the {count} selected samples from the disk?",
            partial(edit, partial(housekeeping.erase, dataset)),
            "erase",
            disabled=is_empty,
        )
        for verb, step, numbers in (
            ("Undo", edits.undo, dataset.log.applied),
            ("Redo", edits.redo, dataset.log.undone),
        ):
            for number in numbers[-1:]:
                label = f"{verb} {dataset.log.describe(number)}"
                result.button(label, partial(step, dataset, number), f"{verb}-{dataset.name}-{number}")
    result.show()
