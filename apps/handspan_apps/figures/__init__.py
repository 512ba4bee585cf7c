"""Figures as plain Plotly descriptions, which the dashboard shows and `printing` turns into SVG or PDF.

Plotly reads labels as HTML and guesses numbers in them, so they are escaped and categorical.
"""

from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

from handspan.studies.typesetting import wrapped

Trace = dict[str, Any]
PERCENT = {"tickformat": ".0%"}
NAMES = {"type": "category", "automargin": True}
GREY = "#64748b"
COLOURS = ("#0d9488", "#f97316", "#3b82f6", "#a855f7", "#ec4899", "#84cc16", "#eab308", GREY, "#ef4444", "#06b6d4")
_NAME_WIDTH = 40


class Figure(NamedTuple):
    name: str  # of its files
    traces: list[Trace]
    layout: dict[str, Any]
    height: int = 380


def plain(names: Iterable[str]) -> list[str]:
    return ["<br>".join(escape(line, quote=False) for line in wrapped(name, _NAME_WIDTH)) for name in names]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def bars(name: str, values: dict[str, float], title: str, *, is_share: bool = True) -> Figure:
    names = plain(label or "unnamed" for label in values)
    trace = {"type": "bar", "x": names, "y": list(values.values()), "marker": {"color": colour(0)}}
    scale = PERCENT | {"range": [0, max(1, *values.values(), 0)]} if is_share else {}
    return Figure(name, [trace], {"xaxis": NAMES, "yaxis": {"title": title} | scale}, 260)
