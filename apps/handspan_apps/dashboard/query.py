"""Choices that are kept in the page's address, so that a reload or a link finds them again."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from handspan_apps.dashboard.widgets import choose, literal

Choice = TypeVar("Choice")


def choose_linked(
    label: str, options: dict[str, Choice], describe: Callable[[Choice], str], parameter: str
) -> Choice | None:
    """A link to something that is not here says so, and never shows another in its place."""
    if (asked := st.query_params.get(parameter)) and asked not in options:
        st.warning(literal(f"There is no {label.lower()} called {asked} here."))
        st.button("Choose another", on_click=remember, args=(parameter,))
        return None
    return choose(label, options, describe, parameter)


def restore(key: str, parameter: str, default: object, parse: Callable[[list[str]], object]) -> None:
    """Before a widget is drawn: its first value, from the address if `parse` accepts what that says."""
    if key not in st.session_state:
        try:
            st.session_state[key] = (
                parse(st.query_params.get_all(parameter)) if parameter in st.query_params else default
            )
        except ValueError:
            st.session_state[key] = default


def remember(parameter: str, *values: object) -> None:
    texts = [str(value) for value in values if value is not None]
    if st.query_params.get_all(parameter) != texts:
        st.query_params.update({parameter: texts}) if texts else st.query_params.pop(parameter)
