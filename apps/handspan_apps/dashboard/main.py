"""The script that Streamlit runs for every page."""

from collections.abc import Callable
from importlib import import_module

import streamlit as st

from handspan_apps.access import ACCESS
from handspan_apps.dashboard.widgets import errors_shown, is_owner, play_figures, session_id

_STYLE = """<style>
.stMainBlockContainer { padding-top: 3rem; max-width: 1280px }
a.to-demo {
  position: absolute; top: 32px; right: 0; z-index: 1; padding: 6px 14px; border-radius: 8px;
  background: #0f766e; color: white; font-weight: 600; text-decoration: none;
}
[data-testid=InputInstructions], [data-testid=stCaptionContainer] { color: inherit; opacity: 0.8 }
</style>"""
# Streamlit marks no main part, which is what a screen reader jumps to.
_MAIN_PART = '<script>document.querySelector(".stMain")?.setAttribute("role", "main")</script>'


def _view(name: str) -> Callable[[], None]:
    def show() -> None:
        with errors_shown():
            import_module(f"handspan_apps.dashboard.views.{name}").show()

    return show


def _unlock() -> None:
    st.title("Unlock")
    st.write("This server is public, so it shows only the bundled results. Its owner can unlock the rest.")
    with st.form("unlock", clear_on_submit=True):
        token = st.text_input("Owner's token", type="password", help="Printed at start, or set as HANDSPAN_TOKEN.")
        if st.form_submit_button("Unlock", type="primary"):
            if ACCESS.unlock(session_id(), token):
                st.rerun()
            st.error("That is not the token.")


st.set_page_config("Handspan dashboard", layout="wide")
st.html(_STYLE + _MAIN_PART, unsafe_allow_javascript=True)
play_figures()
_pages = [st.Page(_view("compare"), title="Compare", url_path="compare", default=True)]
for _name in ("train", "inspect", "data"):
    _pages.append(
        st.Page(_view(_name) if is_owner() or _name == "inspect" else _unlock, title=_name.title(), url_path=_name)
    )
_pages.append(st.Page(_view("classroom") if is_owner() else _unlock, title="Class", url_path="class"))
_page = st.navigation(_pages, position="top")
st.html('<a class="to-demo" href="/" target="_self">Open the demo</a>')
_page.run()
