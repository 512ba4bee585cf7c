"""Figures about one run."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from handspan_apps.figures import NAMES, PERCENT, Figure, Trace, colour, plain

MOST_MATRIX_SIGNS = 40
_NOTHING = -1  # in a confusion: a declined sign, or a letter that was missed or added


def confusion_names(scores: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Of what was shown and what was read, by index."""
    last = ("(added)", "(missed)") if "character_error_rate" in scores else ("", "(declined)")
    return [*scores["labels"], last[0]], [*scores["labels"], last[1]]


def confusion(scores: dict[str, Any]) -> Figure:
    """With very many signs, only those with the most mistakes, and what they are most often read as."""
    mistakes: Counter[int] = Counter()
    for true, read, count in scores["confusion"]:
        mistakes[true] += count * (true != read)
    rows = sorted((true for true, _ in mistakes.most_common(MOST_MATRIX_SIGNS)), key=lambda i: (i == _NOTHING, i))
    cells = {(true, read): count for true, read, count in scores["confusion"] if true in rows}
    totals, others = Counter[int](), Counter[int]()
    for (true, read), count in cells.items():
        totals[true] += count
        if read not in (*rows, _NOTHING):
            others[read] += count
    extra = sorted(read for read, _ in others.most_common(MOST_MATRIX_SIGNS // 2))
    columns = [*(row for row in rows if row != _NOTHING), *extra, _NOTHING]
    shown, read_as = confusion_names(scores)
    trace = {
        "type": "heatmap",
        "x": plain(read_as[i] for i in columns),
        "y": plain(shown[i] for i in rows),
        "z": [[round(cells[t, r] / totals[t], 3) if (t, r) in cells else None for r in columns] for t in rows],
        "text": [[str(cells.get((true, read), "")) for read in columns] for true in rows],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y} read as %{x}: %{text}<extra></extra>",
        "hoverongaps": False,
        # Opaque and light, so that dark counts can be read on a dark page too.
        "colorscale": [[0, "#d5f5ef"], [0.15, "#99e6da"], [1, "#1fb8a6"]],
        "textfont": {"color": "#0f172a", "size": 11},
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
    }
    axis = NAMES | {"showgrid": False, "dtick": 1}
    layout = {"xaxis": axis | {"title": "Read as"}, "yaxis": axis | {"title": "Shown", "autorange": "reversed"}}
    return Figure("confusion", [trace], layout, 160 + 18 * max(8, len(rows)))


def reliability(rows: Sequence[Sequence[float]]) -> Figure:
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
            "marker": {"size": sizes, "color": colour(0)},
            "line": {"color": colour(0)},
        },
    ]
    layout = {"xaxis": PERCENT | {"title": "Confidence"}, "yaxis": PERCENT | {"title": "Best guess was right"}}
    return Figure("calibration", traces, layout, 340)


def weight_sizes(histograms: dict[str, Any]) -> Figure:
    edges = np.array(histograms["log10_edges"])
    middles = (10 ** ((edges[1:] + edges[:-1]) / 2)).tolist()
    traces = [
        {
            "name": plain([name])[0],
            "x": middles,
            "y": (np.array(counts) / sum(counts)).tolist(),
            "mode": "lines",
            "line": {"shape": "hvh", "color": colour(index)},
        }
        for index, (name, counts) in enumerate(list(histograms["layers"].items())[:12])
    ]
    layout = {
        "xaxis": {"type": "log", "title": "Size of a weight", "exponentformat": "power"},
        "yaxis": PERCENT | {"title": "Share of the layer"},
    }
    return Figure("weights", traces, layout, 340)


def attention(weights: Sequence[float], seconds: float) -> Figure:
    times = np.linspace(0, seconds, len(weights)).tolist()
    trace = {"x": times, "y": list(weights), "mode": "lines", "fill": "tozeroy", "line": {"color": colour(0)}}
    layout = {"xaxis": {"title": "Seconds into the sign"}, "yaxis": {"title": "Attention"}}
    return Figure("attention", [trace], layout, 260)
