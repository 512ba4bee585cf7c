import streamlit as st

from handspan_apps.dashboard.actions import ignore_double_clicks
from handspan_apps.dashboard.views import browsing, importing, recording

_PARTS = {"Browse": browsing.show, "Import": importing.show, "Record": recording.show}


def show() -> None:
    st.title("Data")
    ignore_double_clicks()
    st.session_state.setdefault("task", "Browse")
    part = st.segmented_control("Task", list(_PARTS), required=True, label_visibility="collapsed", key="task")
    _PARTS[part or "Browse"]()
