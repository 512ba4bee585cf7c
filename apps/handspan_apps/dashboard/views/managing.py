"""What can be done to a whole dataset, or a whole signer."""

import streamlit as st

from handspan import housekeeping
from handspan.datasets import Dataset, open_dataset
from handspan.labels import natural_order
from handspan_apps.dashboard.actions import outcome


def follow_renaming() -> None:
    """Before the choice of dataset is drawn."""
    if renamed := st.session_state.pop("renamed", None):
        st.session_state["choice-dataset"] = renamed


def show(name: str, dataset: Dataset | None) -> None:
    result = outcome("dataset")

    def rename() -> str:
        st.session_state["renamed"] = housekeeping.rename_dataset(name, st.session_state["new-name"])
        return f"Renamed {name} to {st.session_state['renamed']}."

    def delete() -> str:
        housekeeping.delete_dataset(name)
        return f"Deleted the dataset {name}."

    with st.expander("Rename, erase or delete"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("New name", key="new-name")
            result.button("Rename the dataset", rename, "rename")
        if dataset is not None:
            _erasing(dataset)
        warning = f"Delete {name}, with all its samples? Models that were trained on it stay."
        result.button_that_asks("Delete the dataset", warning, delete, "dataset")


def _erasing(dataset: Dataset) -> None:
    result = outcome("dataset")

    def erase_signer() -> housekeeping.Erased:
        now = open_dataset(dataset.name)  # they may have recorded more while the question stood
        return housekeeping.erase(now, housekeeping.ids_where(now, "signer", signer or ""))

    signers = sorted({sample.signer for sample in (*dataset.samples, *dataset.deleted)} - {""}, key=natural_order)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        signer = st.selectbox("Signer to erase", signers, None, key=f"erased-signer-{dataset.name}")
        warning = f"Erase every sample by {signer} from the disk, and their name?"
        result.button_that_asks("Erase this signer", warning, erase_signer, "signer-for-good", disabled=not signer)
    ids = [sample.id for sample in dataset.deleted]
    st.caption("Deleted samples are in no download and no training, but stay on the disk so that Undo works.")
    result.button_that_asks(
        f"Erase the {len(ids):,} deleted",
        f"Erase the {len(ids):,} deleted samples from the disk?",
        lambda: housekeeping.erase(dataset, ids),
        "deleted",
        disabled=not ids,
    )
