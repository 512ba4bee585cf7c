from collections import Counter

import streamlit as st

from handspan.datasets import Dataset, Sample, dataset_names, open_dataset
from handspan.datasets.edits import delete, relabel, undo
from handspan_apps.dashboard import charts
from handspan_apps.dashboard.widgets import archive_button, choose, literal, skeleton_html

_COLUMNS, _PER_PAGE = 6, 18


def show() -> None:
    dataset = open_dataset(choose("Dataset", {name: name for name in dataset_names()}, str, "dataset"))
    signers = Counter(sample.signer for sample in dataset.samples)
    st.caption(
        f"Samples: {len(dataset):,} {dataset.kind}s. Signs: {len(dataset.labels)}. Signers: {len(signers)}. "
        f"Tracker: {literal(', '.join(dataset.trackers))}."
    )
    if not dataset.is_complete:
        st.warning("Its import has not finished. Import the same source again, and it will resume.")
    left, right = st.columns([2, 1])
    with left:
        charts.bars({label: dataset.label_counts[label] for label in dataset.labels}, "Samples by sign", is_share=False)
    with right:
        charts.bars({signer: signers[signer] for signer in dataset.signers}, "Samples by signer", is_share=False)
    ticked, matching = _samples(dataset)
    if dataset.is_bundled:
        st.caption("A bundled dataset cannot be changed.")
    else:
        _edits(dataset, ticked, matching)
    archive_button("Download this dataset", dataset.folder)


def _samples(dataset: Dataset) -> tuple[list[Sample], list[Sample]]:
    """The ticked samples, and all that match the filters."""
    columns = st.columns(4)
    matching = dataset.samples
    takes = list(dict.fromkeys(sample.take for sample in matching if sample.take))
    for column, field, title, options in zip(
        columns,
        ("label", "signer", "take"),
        ("Sign", "Signer", "Take"),
        (dataset.labels, dataset.signers, takes),
        strict=False,
    ):
        if (
            wanted := column.selectbox(title, options, None, lambda text: text or "unnamed", placeholder="All")
        ) is not None:
            matching = [sample for sample in matching if getattr(sample, field) == wanted]
    pages = max(1, -(-len(matching) // _PER_PAGE))
    page = columns[3].number_input(f"Page, of {pages}", 1, pages)
    ticked = []
    for index, sample in enumerate(matching[(page - 1) * _PER_PAGE : page * _PER_PAGE]):
        if index % _COLUMNS == 0:
            cells = st.columns(_COLUMNS)
        with cells[index % _COLUMNS]:
            st.html(skeleton_html(dataset.landmarks(sample)))
            about = literal(f"{sample.signer or 'unnamed'}, {sample.source}")
            if st.checkbox(
                literal(sample.label),
                key=f"{dataset.name}-{len(dataset.log.applied)}-{sample.id}",
                help=about,
                disabled=dataset.is_bundled,
            ):
                ticked.append(sample)
    return ticked, matching


def _edits(dataset: Dataset, ticked: list[Sample], matching: list[Sample]) -> None:
    everything = st.checkbox(
        f"Select all {len(matching):,} that match the filters", key=f"all-{len(dataset.log.applied)}"
    )
    ids = [sample.id for sample in (matching if everything else ticked)]
    columns = st.columns([2, 1, 1, 2], vertical_alignment="bottom")
    label = columns[0].text_input("New label")
    if columns[1].button(f"Relabel {len(ids)}", disabled=not ids, width="stretch"):
        relabel(dataset, ids, label)
        st.rerun()
    if columns[2].button(f"Delete {len(ids)}", disabled=not ids, width="stretch"):
        delete(dataset, ids)
        st.rerun()
    for last in dataset.log.applied[-1:]:
        if columns[3].button(f"Undo {dataset.log.describe(last)}", width="stretch"):
            undo(dataset, last)
            st.rerun()
