"""Small parts that several pages share. Streamlit reads most strings as Markdown, so users' text is escaped."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from handspan.errors import HandspanError
from handspan.landmarks import Landmarks
from handspan.studies.records import Study, bundled_studies, list_studies
from handspan_apps.access import ACCESS
from handspan_apps.drawing import figure

Choice = TypeVar("Choice")


def session_id() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def is_owner() -> bool:
    return ACCESS.is_owner(session_id())


def literal(text: str) -> str:
    # The joiner stops an address from becoming a link, and :name: from becoming an icon.
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text).replace("\\:", "\\:\u2060")


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except HandspanError as error:
        st.error(literal(str(error)))
    except OSError as error:
        st.error(literal(f"A file could not be used: {str(error.strerror or error).lower()}."))


def visible_studies() -> list[Study]:
    if not is_owner():
        return bundled_studies()
    studies, problems = list_studies()
    for problem in problems:
        st.warning(literal(problem))
    return studies + bundled_studies()


def choose(label: str, options: dict[str, Choice], describe: Callable[[Choice], str], parameter: str) -> Choice:
    """A select box whose choice is in the address, so that it survives a reload and can be linked to."""
    names, asked = list(options), st.query_params.get(parameter)
    key = f"choice-{parameter}"
    if st.session_state.get(key) not in options:
        st.session_state[key] = asked if asked in options else names[0]
    name = st.selectbox(label, names, format_func=lambda name: describe(options[name]), key=key)
    assert name
    if name != asked:
        st.query_params[parameter] = name
    return options[name]


def counted_runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


def describe_study(study: Study) -> str:
    origin = study.name[-4:] if study.folder else study.origin
    return f"{study.title} on {Path(study.dataset).name}, {counted_runs(len(study.runs))} ({origin})"


def play_figures() -> None:
    """Once for a page, so that its `skeleton_html` is drawn."""
    script = '<script>import("/handspan/static/figure.js").then((module) => module.playMarkedFigures())</script>'
    st.html(script, unsafe_allow_javascript=True)


def skeleton_html(landmarks: Landmarks, caption: str = "") -> str:
    data = escape(json.dumps(figure(landmarks), separators=(",", ":")))
    style = "width: 100%; aspect-ratio: 1; border-radius: 8px"
    canvas = f'<canvas data-figure="{data}" role="img" aria-label="The recorded hands" style="{style}"></canvas>'
    return (
        '<figure style="margin: 0; text-align: center; font-size: '
        f'14px">{canvas}<figcaption>{caption}</figcaption></figure>'
    )


def isolated(text: str) -> str:
    """For HTML. Keeps right-to-left text from reordering what stands beside it."""
    return f"<bdi>{escape(text)}</bdi>"


def gallery(figures: Sequence[str]) -> None:
    grid = "display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr))"
    st.html(f'<div style="{grid}">{"".join(figures)}</div>')


def archive_button(label: str, folder: Path) -> None:
    def packed() -> io.BytesIO:
        from handspan.sharing.archives import pack

        pack(folder, content := io.BytesIO())
        return content

    st.download_button(label, packed, f"{folder.name}.zip", "application/zip", on_click="ignore")


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(5, round(seconds / 5) * 5)} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
