"""Buttons that change something: each acts once, says what it did, and asks first if that is for good."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from handspan.errors import HandspanError
from handspan_apps.dashboard.widgets import errors_shown, literal

Action = Callable[[], object]  # what it returns is shown

# By the second half of a double click, the next edit's button may stand in the same place.
_SINGLE_CLICKS = """<script>
window.singleClicks ??= !document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[class*=st-key-once-] button")) event.stopPropagation();
}, true);
</script>"""


class Outcome:
    """What the last action did. A plain object, since a second click interrupts the script at any Streamlit call."""

    def __init__(self) -> None:
        self._result: object = None

    def run(self, action: Action) -> None:
        try:
            self._result = action() or self._result
        except (HandspanError, OSError) as error:
            self._result = error

    def button(self, label: str, action: Action, key: str, *, disabled: bool = False, primary: bool = False) -> None:
        """The action is the one that the user saw on the button, whatever has changed since."""
        kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
        st.button(label, f"once-{key}", on_click=self.run, args=(action,), disabled=disabled, type=kind)

    def button_that_asks(self, label: str, warning: str, action: Action, key: str, *, disabled: bool = False) -> None:
        @st.dialog("This cannot be undone")
        def ask() -> None:
            st.write(literal(warning))
            with st.container(horizontal=True):
                if st.button("Keep", f"keep-{key}"):
                    st.rerun()
                if st.button("Yes, for good", f"once-{key}", type="primary"):
                    self.run(action)
                    st.rerun()

        if st.button(label, f"ask-{key}", disabled=disabled):
            ask()

    def show(self) -> None:
        with st.container():  # always there, or what follows would be drawn anew
            if isinstance(self._result, Exception):
                with errors_shown():
                    raise self._result
            elif self._result:
                st.success(literal(str(self._result)))
        self._result = None


def outcome(place: str) -> Outcome:
    return st.session_state.setdefault(f"outcome-{place}", Outcome())


def ignore_double_clicks() -> None:
    st.html(_SINGLE_CLICKS, unsafe_allow_javascript=True)
