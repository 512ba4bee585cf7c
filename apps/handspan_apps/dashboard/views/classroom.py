"""The owner's side of a class: hand out a link, review what arrives, train, and hand out a lesson."""

import os

import streamlit as st

from handspan.collecting.collection import (
    MAX_TAKES_PER_SIGN,
    Collection,
    collection_folders,
    create_collection,
    sign_list,
)
from handspan.collecting.contributors import examples_in
from handspan.collecting.review import accepted_part, review
from handspan.datasets import Dataset
from handspan_apps.access import ACCESS
from handspan_apps.collecting import contributor_link
from handspan_apps.dashboard.actions import ignore_double_clicks, outcome
from handspan_apps.dashboard.links import hand_out
from handspan_apps.dashboard.views import class_review, class_training
from handspan_apps.dashboard.views.recording import KINDS
from handspan_apps.dashboard.widgets import choose, errors_shown

_SIGNS = "Signs, one to a line or with commas between"


def show() -> None:
    st.title("Class")
    ignore_double_clicks()
    folders = {folder.name: folder for folder in collection_folders()}
    if not folders:
        st.write("Have people record your signs on their phones, train on them, and give everyone a lesson.")
        _new_class()
        return
    if made := st.session_state.pop("new-class", None):
        st.session_state["choice-class"] = made
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = choose("Class", folders, lambda folder: folder.name, "class")
        if st.button("New class"):
            st.dialog("New class")(_new_class)()
    collection, dataset = Collection.read(folder), Dataset(folder)
    st.header("1. Collect")
    _collecting(collection, dataset)
    st.header("2. Review")
    takes = review(collection, dataset)
    class_review.show(collection, dataset, takes)
    st.header("3. Train and teach")
    class_training.show(collection, accepted_part(dataset, takes), takes)


def _new_class() -> None:
    with st.form("class", border=False), errors_shown():
        name = st.text_input("Name of the class", help="Also its dataset's name. One that exists is added to.")
        signs = st.text_area(_SIGNS, height=140)
        kind = st.radio("They are", list(KINDS), 1, KINDS.__getitem__)
        takes = st.number_input("Takes of each sign from each person", 1, MAX_TAKES_PER_SIGN, 2)
        gives_files = st.checkbox(
            "Also give each person their takes as a file, since this server's disk may not last",
            "SPACE_ID" in os.environ,
        )
        if st.form_submit_button("Make the link", type="primary"):
            st.session_state["new-class"] = create_collection(name, signs, kind, takes, gives_files).name
            st.rerun()


def _collecting(collection: Collection, dataset: Dataset) -> None:
    result = outcome("collecting")

    def set_open(is_open: bool) -> None:
        with collection.changing() as now:
            now.is_open = is_open

    def replace_link() -> str:
        with collection.changing() as now:
            now.replace_link()
        return "The earlier link takes no more recordings."

    def change_signs() -> str:
        with collection.changing() as now:
            now.signs = sign_list(st.session_state[f"signs-{collection.name}"])
        return f"The list has {len(now.signs)} signs."

    link = contributor_link(collection.tokens[-1])
    if collection.is_open:
        beside = hand_out(link, "Give this link to the people who are to record.", f"{collection.name}-record")
        if not ACCESS.reaches_phones:
            beside.warning("Phones cannot record by this link. For them, start Handspan with `handspan serve --https`.")
    else:
        beside = st.container()
        beside.write("The link is closed. People can still withdraw by it.")
    with beside:
        shown = examples_in(collection, dataset)
        count = sum(sign in shown for sign in collection.signs)
        st.write(f"{count} of the {len(collection.signs)} signs have an example of yours, for people to copy.")
        with st.container(horizontal=True):
            # From this page's own address: a link for phones may lead through a warning about the certificate.
            st.link_button("Record the examples", f"/collect/{collection.tokens[-1]}#{collection.examples_secret}")
            if collection.is_open:
                result.button("Close the link", lambda: set_open(False), "link")
            else:
                result.button("Open the link again", lambda: set_open(True), "link")
        with st.expander("Change the list or the link"):
            st.text_area(_SIGNS, "\n".join(collection.signs), height=140, key=f"signs-{collection.name}")
            with st.container(horizontal=True):
                result.button("Save the list", change_signs, "signs")
                warning = "The present link will take no more recordings. People can still withdraw by it."
                result.button_that_asks("Replace the link", warning, replace_link, "replace-link")
        result.show()
