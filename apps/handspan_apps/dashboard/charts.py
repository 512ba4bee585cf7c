"""Plotly figures. Plotly reads labels as HTML and guesses numbers in them, so they are escaped and categorical."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from handspan.datasets import SPLITS
from handspan.training.metrics import DECLINED
from handspan.training.runs import Run

Trace = dict[str, Any]
_COLOURS = (
    "#0d9488",
    "#f97316",
    "#3b82f6",
    "#a855f7",
    "#ec4899",
    "#84cc16",
    "#eab308",
    "#64748b",
    "#ef4444",
    "#06b6d4",
)
_SPLIT_COLOURS = {"signer": _COLOURS[0], "random": _COLOURS[1], "official": _COLOURS[2]}
_PERCENT = {"tickformat": ".0%"}
_NAMES = {"type": "category", "automargin": True}
_MOST_CURVE_POINTS = 60
MOST_MATRIX_SIGNS = 60


def _show(traces: list[Trace], height: int = 380, key: str | None = None, **layout: Any) -> None:
    style = {
        "height": height,
        "margin": {"t": 30, "b": 10, "l": 10, "r": 10},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
    st.plotly_chart({"data": traces, "layout": style | layout}, config={"displaylogo": False}, key=key)


def _plain(names: Sequence[str]) -> list[str]:
    return [escape(name, quote=False) for name in names]


def _error_bars(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    spans = np.array([row["accuracy_interval"] or [row["accuracy"]] * 2 for row in rows]).clip(0, 1)
    means = np.array([row["accuracy"] for row in rows])
    return {
        "array": (spans[:, 1] - means).tolist(),
        "arrayminus": (means - spans[:, 0]).tolist(),
        "thickness": 1.2,
        "width": 3,
    }


def headline(boards: dict[str, list[dict[str, Any]]]) -> None:
    traces: list[Trace] = [
        {
            "type": "bar",
            "name": SPLITS[split].capitalize(),
            "x": _plain([row["name"] for row in rows]),
            "y": [row["accuracy"] for row in rows],
            "error_y": _error_bars(rows) | {"color": "#64748b"},
            "marker": {"color": _SPLIT_COLOURS[split]},
        }
        for split, rows in boards.items()
    ]
    published = {
        row["name"]: row["published_accuracy"] for rows in boards.values() for row in rows if row["published_accuracy"]
    }
    if published:
        marker = {"symbol": "diamond", "size": 9, "color": _COLOURS[3]}
        traces.append(
            {
                "name": "Published",
                "x": list(published),
                "y": list(published.values()),
                "mode": "markers",
                "marker": marker,
            }
        )
    _show(traces, xaxis=_NAMES, yaxis=_PERCENT | {"range": [0, 1.04], "title": "Test accuracy"}, showlegend=True)


def accuracy_against_time(rows: Sequence[dict[str, Any]], variants: Sequence[str]) -> None:
    traces = [
        {
            "name": _plain([row["name"]])[0],
            "x": [row["seconds"]],
            "y": [row["accuracy"]],
            "error_y": _error_bars([row]),
            "mode": "markers",
            "marker": {"size": 12, "color": _colour(variants.index(row["name"]))},
        }
        for row in rows
    ]
    _show(
        traces,
        xaxis={"title": "Training time (s)"},
        yaxis=_PERCENT | {"title": "Test accuracy"},
        legend={"orientation": "v"},
    )


def curves(runs_by_variant: dict[str, list[Run]], figure: str, key: str) -> None:
    """Training beside validation. A line is the mean of a variant's runs, and its band their range."""
    traces: list[Trace] = []
    for index, (variant, runs) in enumerate(runs_by_variant.items()):
        for axis, name in (("x", figure), ("x2", f"validation_{figure}")):
            if not (histories := [run.history for run in runs if run.history.get(name)]):
                continue
            longest = max(histories, key=lambda history: len(history[name]))
            values = np.full((len(histories), len(longest[name])), np.nan)
            for row, history in zip(values, histories, strict=True):
                row[: len(history[name])] = history[name]
            kept = np.unique(np.linspace(0, values.shape[1] - 1, _MOST_CURVE_POINTS).round().astype(int))
            epochs, values = (
                np.array(longest.get("epoch", range(1, values.shape[1] + 1)))[kept].tolist(),
                values[:, kept],
            )
            common = {"xaxis": axis, "legendgroup": str(index), "name": _plain([variant])[0], "mode": "lines"}
            if len(histories) > 1:
                band = {
                    "x": epochs + epochs[::-1],
                    "y": [*np.nanmax(values, 0).tolist(), *np.nanmin(values, 0)[::-1].tolist()],
                }
                fill = {
                    "fill": "toself",
                    "fillcolor": _colour(index),
                    "opacity": 0.13,
                    "line": {"width": 0},
                    "hoverinfo": "skip",
                }
                traces.append(common | band | fill | {"showlegend": False})
            line = {"x": epochs, "y": np.nanmean(values, 0).tolist(), "line": {"color": _colour(index), "width": 2}}
            traces.append(common | line | {"showlegend": axis == "x"})
    if traces:
        _show(
            traces,
            key=key,
            xaxis={"domain": [0, 0.48], "title": "Epoch (training)"},
            xaxis2={"domain": [0.52, 1], "title": "Epoch (validation)", "anchor": "y"},
            yaxis=_PERCENT if figure == "accuracy" else {"type": "log"},
            uirevision=key,
        )


def confusion(scores: dict[str, Any]) -> None:
    """With very many signs, only those that are read worst."""
    labels, recalls = scores["labels"], scores["per_class"]
    weakest = sorted(recalls, key=lambda label: recalls[label]["recall"])[:MOST_MATRIX_SIGNS]
    rows = sorted(map(labels.index, weakest))
    cells = {(true, read): count for true, read, count in scores["confusion"] if true in rows}
    columns = [*rows, *sorted({read for _, read in cells} - {*rows, DECLINED}), DECLINED]
    counts = np.array([[cells.get((true, read), 0) for read in columns] for true in rows])
    names = _plain([*labels, "(declined)"])
    trace = {
        "type": "heatmap",
        "x": [names[i] for i in columns],
        "y": [names[i] for i in rows],
        "z": (counts / counts.sum(1, keepdims=True)).round(3).tolist(),
        "text": np.where(counts > 0, counts.astype(str), "").tolist(),
        "texttemplate": "%{text}" if len(columns) < 36 else "",
        "hovertemplate": "%{y} read as %{x}: %{text}<extra></extra>",
        "colorscale": [[0, "rgba(13,148,136,0.03)"], [0.1, "rgba(13,148,136,0.25)"], [1, "rgb(13,148,136)"]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }
    axis = _NAMES | {"showgrid": False, "dtick": 1}
    _show(
        [trace],
        160 + 18 * max(8, len(rows)),
        xaxis=axis | {"title": "Read as"},
        yaxis=axis | {"title": "Shown", "autorange": "reversed"},
    )


def bars(values: dict[str, float], title: str, *, is_share: bool = True) -> None:
    trace = {
        "type": "bar",
        "x": _plain([name or "unnamed" for name in values]),
        "y": list(values.values()),
        "marker": {"color": _COLOURS[0]},
    }
    _show(
        [trace],
        260,
        key=title,
        xaxis=_NAMES,
        yaxis={"title": title} | (_PERCENT | {"range": [0, 1]} if is_share else {}),
    )


def reliability(rows: Sequence[Sequence[float]]) -> None:
    confidence, accuracy, counts = zip(*rows, strict=True)
    sizes = [6 + 22 * (count / max(counts)) ** 0.5 for count in counts]
    traces: list[Trace] = [
        {"x": [0, 1], "y": [0, 1], "mode": "lines", "name": "Perfect", "line": {"dash": "dot", "color": "#94a3b8"}},
        {
            "x": confidence,
            "y": accuracy,
            "text": [f"{n} samples" for n in counts],
            "name": "This run",
            "mode": "lines+markers",
            "marker": {"size": sizes, "color": _COLOURS[0]},
        },
    ]
    _show(traces, 340, xaxis=_PERCENT | {"title": "Confidence"}, yaxis=_PERCENT | {"title": "Best guess was right"})


def weight_sizes(histograms: dict[str, Any]) -> None:
    edges = np.array(histograms["log10_edges"])
    middles = (10 ** ((edges[1:] + edges[:-1]) / 2)).tolist()
    traces = [
        {
            "name": name,
            "x": middles,
            "y": (np.array(counts) / sum(counts)).tolist(),
            "mode": "lines",
            "line": {"shape": "hvh", "color": _colour(index)},
        }
        for index, (name, counts) in enumerate(list(histograms["layers"].items())[:12])
    ]
    _show(
        traces,
        340,
        xaxis={"type": "log", "title": "Size of a weight", "exponentformat": "power"},
        yaxis=_PERCENT | {"title": "Share of the layer"},
    )


def attention(weights: Sequence[float], seconds: float) -> None:
    trace = {
        "x": np.linspace(0, seconds, len(weights)).tolist(),
        "y": list(weights),
        "fill": "tozeroy",
        "line": {"color": _COLOURS[0]},
    }
    _show([trace], 260, xaxis={"title": "Seconds into the sign"}, yaxis={"title": "Attention"})


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]
