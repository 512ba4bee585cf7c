"""A figure as SVG or PDF, black on white. Plotly needs a browser for that, so Matplotlib draws what ours describe."""

import io
import threading
from html import unescape
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, figure, font_manager, ticker
from matplotlib.axes import Axes

from handspan.studies.typesetting import fonts_for
from handspan_apps.figures import Figure, Trace

FORMATS = {"svg": "image/svg+xml", "pdf": "application/pdf"}
# Text stays text: in the file, and where a label has dollar signs.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "font.size": 9}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": "handspan"}
_DRAWING = threading.Lock()  # the style is global

Places = dict[str, dict[str, int]]  # for a categorical axis, where each name stands


def printed(source: Figure, kind: str) -> bytes:
    with _DRAWING, matplotlib.rc_context(_STYLE | _fonts(source)):
        # The size of the plot itself, in inches. The file grows around it to hold the names and the legend.
        page = figure.Figure((4.6 if "categoryarray" in source.layout["yaxis"] else 6, (source.height - 90) / 120))
        page.subplots_adjust(0, 0, 1, 1, wspace=0.06)
        names = [name for name in source.layout if name.startswith("xaxis")]
        places = _places(source)
        panels = dict(zip(names, page.subplots(1, len(names), sharey=True, squeeze=False)[0], strict=True))
        bars = [trace for trace in source.traces if trace.get("type") == "bar"]
        legend = {}
        for trace in source.traces:
            axes = panels[trace.get("xaxis", "x").replace("x", "xaxis")]
            drawn = _draw(axes, trace, places, bars)
            if "name" in trace and trace.get("showlegend", True):
                legend[_text(trace["name"])] = drawn
        for index, (name, axes) in enumerate(panels.items()):
            _label(axes, "x", source.layout[name], places)
            if not index:
                _label(axes, "y", source.layout["yaxis"], places)
        if legend:
            columns = max(1, min(4, 90 // (6 + max(len(line) for name in legend for line in name.split("\n")))))
            page.legend(
                legend.values(), legend, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=columns, frameon=False
            )
        undated = {"Date" if kind == "svg" else "CreationDate": None}
        page.savefig(content := io.BytesIO(), format=kind, metadata=undated, bbox_inches="tight")
    return content.getvalue()


def _fonts(source: Figure) -> dict[str, Any]:
    fonts = sorted({*fonts_for(str(source)).values()} & {*font_manager.get_font_names()})
    # Publishers ask for type 42, but that holds only TrueType fonts, which the CJK one is not.
    kind = 3 if any("CJK" in font for font in fonts) else 42
    return {"font.family": ["DejaVu Sans", *fonts, "sans-serif"], "pdf.fonttype": kind}


def _text(label: str) -> str:
    return unescape(label.replace("<br>", "\n"))


def _places(source: Figure) -> Places:
    places = {}
    for side in "xy":
        if (axis := source.layout[f"{side}axis"]).get("type") == "category":
            names = axis.get("categoryarray") or dict.fromkeys(name for trace in source.traces for name in trace[side])
            places[side] = {name: index for index, name in enumerate(names)}
    return places


def _draw(axes: Axes, trace: Trace, places: Places, bars: list[Trace]) -> Any:
    x, y = (np.array([places[s][v] for v in trace[s]] if s in places else trace[s], float) for s in "xy")
    marker, line = trace.get("marker", {}), trace.get("line", {})
    errors: dict[str, Any] = {
        f"{side}err": np.array([bar["arrayminus"], bar["array"]], float).clip(0)
        for side in "xy"
        if (bar := trace.get(f"error_{side}"))
    }
    if trace.get("type") == "heatmap":
        shades = colors.LinearSegmentedColormap.from_list("", [tuple(stop) for stop in trace["colorscale"]])
        for (row, column), text in np.ndenumerate(np.array(trace["text"])):
            if text:
                axes.text(column, row, str(text), ha="center", va="center", size=min(8, 180 / len(x)))
        return axes.pcolormesh(x, y, np.array(trace["z"], float), cmap=shades, vmin=0, vmax=1, shading="nearest")
    if trace.get("type") == "bar":
        if "orientation" not in trace:
            return axes.bar(x, y, color=marker["color"])
        height = 0.8 / len(bars)
        middles = y - 0.4 + height * (bars.index(trace) + 0.5)
        return axes.barh(middles, x, height, color=marker["color"], alpha=marker["opacity"], **errors)
    if trace.get("fill") == "toself":
        return axes.fill(x, y, color=trace["fillcolor"], alpha=trace["opacity"], linewidth=0)
    return axes.errorbar(
        x,
        y,
        color=marker.get("color") or line["color"],
        marker=("D" if marker.get("symbol") else "o") if "markers" in trace["mode"] else "",
        markersize=4.5,
        linestyle=(":" if line.get("dash") else "-") if "lines" in trace["mode"] else "",
        linewidth=1.2,
        drawstyle="steps-mid" if line.get("shape") else "default",
        capsize=2,
        **errors,
    )


def _label(axes: Axes, side: str, described: dict[str, Any], places: Places) -> None:
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_label_text(_text(described.get("title", "")))
    if described.get("type") == "log":
        axes.set(**{f"{side}scale": "log"})
        axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axis.set_minor_formatter(ticker.LogFormatter(minor_thresholds=(1, 0.4)))
    if described.get("tickformat"):
        axis.set_major_formatter(ticker.PercentFormatter(1))
    if "tickvals" in described:
        axis.set_ticks(described["tickvals"], described["ticktext"])
        axis.set_minor_locator(ticker.NullLocator())
    if side in places:
        names = [*map(_text, places[side])]
        is_crowded = side == "x" and len(names) * max(map(len, names)) > 70
        turned: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axis.set_ticks(range(len(names)), names, size=min(9, 300 / len(names)) if side == "x" else 8, **turned)
        axes.set(**{f"{side}lim": (-0.6, len(names) - 0.4)})
    if "range" in described:
        axes.set(**{f"{side}lim": described["range"]})
    if described.get("autorange") == "reversed":
        axis.set_inverted(True)
    if described.get("zeroline"):
        axes.axvline(0, color="grey", linewidth=0.8, zorder=0)
