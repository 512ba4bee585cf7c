"""The Streamlit dashboard: compare, train, inspect, and manage data."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from handspan_apps import limits

if TYPE_CHECKING:
    import streamlit as st

_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "type",
    "client.showErrorLinks": False,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": limits.MAX_DASHBOARD_UPLOAD_MEGABYTES,
    # guard.py checks the origin instead. These two refuse uploads in a Space's frame, and ask an outside host
    # for this machine's address.
    "server.enableXsrfProtection": False,
    "server.enableCORS": False,
    "runner.magicEnabled": False,
    # A full collection after each click takes a quarter of a second with torch loaded, and stalls the camera.
    "runner.postScriptGC": False,
    "theme.light.primaryColor": "#0f766e",
    "theme.light.greenTextColor": "#166534",  # its own has too little contrast
    "theme.dark.primaryColor": "#0d9488",
}


def dashboard_app() -> "st.App":
    import streamlit as st
    from streamlit import config

    config.get_config_options(force_reparse=True, options_from_flags=_OPTIONS)
    return st.App(Path(__file__).with_name("main.py"))


def preload() -> None:
    """What the first page, and the first time estimate, would otherwise wait seconds for."""
    from handspan.studies.records import bundled_studies, list_studies

    views = (f"handspan_apps.dashboard.views.{name}" for name in ("compare", "train"))
    for module in ("pandas", *views, "plotly.graph_objects", "torch._dynamo"):
        import_module(module)
    list_studies()  # finished runs are cached once read
    bundled_studies()
