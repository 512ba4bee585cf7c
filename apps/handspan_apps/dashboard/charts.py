"""Showing figures and tables, each with its downloads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from handspan.studies.latex import latex_table
from handspan.studies.tables import Table
from handspan.training.runs import Run
from handspan_apps import figures
from handspan_apps.dashboard.widgets import literal
from handspan_apps.figures import Figure, of_studies

_LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}


def draw(figure: Figure, key: str | None = None) -> None:
    layout: dict[str, Any] = {"height": figure.height, "margin": {"t": 30, "b": 10, "l": 10, "r": 10}} | figure.layout
    own = layout.get("legend", {})
    layout["legend"] = own if "orientation" in own else _LEGEND | own
    st.plotly_chart({"data": figure.traces, "layout": layout}, config={"displaylogo": False}, key=key or figure.name)


def show_figure(figure: Figure) -> None:
    def printed(kind: str) -> bytes:
        from handspan_apps.figures import printing

        return printing.printed(figure, kind)

    draw(figure)
    downloads(
        f"figure-{figure.name}", figure.name, {kind.upper(): (kind, partial(printed, kind)) for kind in ("svg", "pdf")}
    )


def show_table(table: Table, caption: bool = True) -> None:
    flat = table.flat()
    # By position, since a signer or a variant may have any title.
    config = {
        f"c{index}": st.column_config.NumberColumn(column.title, format=f"%{column.style}")
        if column.style
        else st.column_config.TextColumn(column.title, pinned=not index)
        for index, (column, _) in enumerate(flat)
    }
    cells = {f"c{index}": cells for index, (_, cells) in enumerate(flat)}
    # With other columns it is another table, or it would keep the last one's widths and cut its titles short.
    key = "-".join([table.name, *(column.title for column, _ in flat)])
    st.dataframe(cells, hide_index=True, column_config=config, placeholder="", key=key)
    table_downloads(table, caption)


def table_downloads(table: Table, caption: bool = True) -> None:
    files: dict[str, tuple[str, Callable[[], bytes | str]]] = {
        "LaTeX": ("tex", partial(latex_table, table)),
        "Markdown": ("md", table.markdown),
        "CSV": ("csv", table.csv),
    }
    downloads(f"table-{table.name}", table.name, files, table.caption if caption else "")


def downloads(key: str, stem: str, files: dict[str, tuple[str, Callable[[], bytes | str]]], caption: str = "") -> None:
    """Each file is made when it is asked for."""
    with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center", key=key):
        if caption:
            st.caption(literal(caption))
        for label, (suffix, content) in files.items():
            st.download_button(
                label,
                content,
                f"{stem}.{suffix}",
                "application/octet-stream",
                key=f"{key}-{suffix}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )


def bars(values: dict[str, float], title: str, *, is_share: bool = True) -> None:
    draw(figures.bars(title, values, title, is_share=is_share))


def chosen_curves(runs_by_variant: dict[str, list[Run]], figure: str, key: str) -> Figure:
    """The choice is kept here: Plotly's legend forgets its own whenever the data changes."""
    variants = shown = list(runs_by_variant)
    if len(variants) > 1:
        first = variants[: len(figures.COLOURS)]
        shown = st.pills("Curves shown", variants, selection_mode="multi", default=first, format_func=literal, key=key)
    return of_studies.curves(runs_by_variant, figure, set(variants) - set(shown))
