from collections.abc import Sequence
from functools import partial
from urllib.parse import quote, urlencode

import streamlit as st

from handspan import workspace
from handspan.collecting.collection import Collection
from handspan.collecting.review import Reviewed
from handspan.collecting.training import Training, cancel_training, latest_training, start_training
from handspan.datasets import TESTED_ON, Dataset
from handspan.models.config import read_config
from handspan_apps.addresses import public_address
from handspan_apps.dashboard.actions import outcome
from handspan_apps.dashboard.links import hand_out
from handspan_apps.dashboard.widgets import isolated, literal


def show(collection: Collection, accepted: Dataset, takes: Sequence[Reviewed]) -> None:
    result, training = outcome("class-training"), latest_training(collection)
    if training and training.is_running:
        result.button("Cancel", partial(cancel_training, collection), "train")
        st.fragment(_progress, run_every=1)(collection)
    else:
        count = sum(take.is_accepted for take in takes)
        start = partial(start_training, collection, accepted)
        result.button(f"Train on {count:,} takes and publish", start, "train", disabled=not count, primary=True)
    result.show()
    if training and training.error:
        st.error(literal(training.error))
    elif training and training.model:
        if training.fingerprint != accepted.fingerprint:
            st.info("The takes have changed since this was trained. Training again keeps the lesson's link.")
        _report(training)
    if collection.model and (workspace.models_folder() / collection.model).exists():
        _lesson(collection)


def _progress(collection: Collection) -> None:
    training = latest_training(collection)
    if not training or not training.is_running:
        st.rerun()
    st.progress(training.done, f"Training: {training.done:.0%}. You can leave this page meanwhile.")


def _report(training: Training) -> None:
    published = f"Published as <b>{isolated(training.model)}</b>."
    if not (score := training.score):
        st.html(
            f"<p>{published} How well it reads someone new is unknown: that takes two people with the same signs.</p>"
        )
        return
    people = ", ".join(f"{isolated(name)}&nbsp;({share:.0%})" for name, share in score.people.items())
    signs = ", ".join(f"“{isolated(sign)}”&nbsp;({share:.0%})" for sign, share in score.weakest)
    st.html(
        f"<p>{published} Copies of it read <b>{score.accuracy:.0%}</b> correctly, "
        f"in the accepted takes of {TESTED_ON[score.tested_on]}: {people}.</p>"
        + (f"<p>More takes would help most with {signs}.</p>" if signs else "")
    )


def _lesson(collection: Collection) -> None:
    labels = read_config(workspace.models_folder() / collection.model).named_labels
    # Not as the placeholder, which Streamlit draws too faintly to read.
    title = "Signs in the lesson (all, if you choose none)"
    words = st.multiselect(title, labels, placeholder="", key=f"lesson-{collection.name}")
    query = urlencode({"model": collection.model, "lesson": ",".join(words)}, quote_via=quote)
    hand_out(f"{public_address()}/?{query}", "Give this link to the class, to practise.", f"{collection.name}-lesson")
