from pathlib import Path
from urllib.parse import quote

import streamlit as st

from handspan.models.publishing import publish
from handspan.training.runs import Run
from handspan_apps.dashboard.widgets import errors_shown, isolated


def offer(run: Run) -> None:
    assert run.folder and run.config
    with st.form(f"publish-{run.name}", border=False), errors_shown():
        left, right = st.columns([3, 2], vertical_alignment="bottom")
        name = left.text_input("Name in the demo", f"{Path(run.config.dataset).name}-{run.config.recipe.name}")
        if right.form_submit_button("Use in the demo", type="primary"):
            name = publish(run.folder, name).name
            st.html(f'The demo now offers {isolated(name)}. <a href="/?model={quote(name)}" target="_self">Try it</a>')
