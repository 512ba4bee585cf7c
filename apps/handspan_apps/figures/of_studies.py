"""Figures that compare variants."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from handspan.studies.comparisons import Comparison
from handspan.studies.definitions import Sweep, shown
from handspan.studies.intervals import Interval
from handspan.studies.reports import lead_title, level_in, score_title, whom_tested
from handspan.training.runs import Run
from handspan_apps.figures import COLOURS, GREY, NAMES, PERCENT, Figure, Trace, colour, plain

_SPLIT_COLOURS = {"signer": colour(0), "random": colour(1), "official": colour(2)}
_MOST_CURVE_POINTS = 60


def _error_bars(spans: Sequence[Interval], scale: float = 1) -> dict[str, Any]:
    """None where there is no interval: a bar of no length would claim to be exact."""
    return {
        "array": [scale * (span.high - span.mean) if span.is_known else None for span in spans],
        "arrayminus": [scale * (span.mean - span.low) if span.is_known else None for span in spans],
        "thickness": 1.5,
        "width": 3,
    }


def _levels(comparison: Comparison) -> dict[str, Interval]:
    return {row["name"]: level for row in comparison.rows if (level := level_in(row, comparison.score))}


def _score_axis(comparison: Comparison) -> dict[str, Any]:
    return PERCENT | {"title": f"{score_title(comparison.score, comparison.is_spelling)}, {whom_tested(comparison)}"}


def _listed(name: str, traces: list[Trace], variants: list[str], axis: dict[str, Any], row_height: int) -> Figure:
    """With a row for each variant, where a long name can be read."""
    names = plain(reversed(variants))
    lines = max((1 + name.count("<br>") for name in names), default=1)
    layout = {"xaxis": axis | {"showgrid": True}, "yaxis": NAMES | {"categoryarray": names, "dtick": 1}}
    return Figure(name, traces, layout | {"showlegend": True}, 110 + max(row_height, 17 * lines) * max(2, len(names)))


def leading(comparison: Comparison) -> list[str]:
    """The best variants, as many as there are colours, in the study's order."""
    best = [row["name"] for row in comparison.rows[: len(COLOURS)]]
    return [variant for variant in comparison.planned if variant in best]


def differences(comparison: Comparison, baseline: str) -> Figure:
    leads = comparison.leads_over(baseline)
    kinds: dict[tuple[str, str], dict[str, Interval]] = defaultdict(dict)
    for name, lead in leads.items():
        kind = ("Better", colour(0)) if lead.low > 0 else ("Worse", colour(1)) if lead.high < 0 else None
        kinds[kind or ("Not distinguishable", GREY)][name] = lead
    traces = [
        {
            "name": verdict,
            "x": [round(100 * lead.mean, 2) for lead in own.values()],
            "y": plain(own),
            "error_x": _error_bars(list(own.values()), 100),
            "mode": "markers",
            "marker": {"size": 10, "color": shade},
        }
        for (verdict, shade), own in kinds.items()
    ]
    title = f"{lead_title(comparison)} over {plain([baseline])[0]}, in points ({whom_tested(comparison)})"
    axis = {"title": title, "zeroline": True, "zerolinecolor": GREY, "rangemode": "tozero"}
    return _listed(f"differences-{comparison.split}", traces, list(leads), axis, 28)


def scores_by_split(comparisons: Sequence[Comparison]) -> Figure:
    traces: list[Trace] = []
    for comparison in comparisons:
        levels = _levels(comparison)
        traces.append(
            {
                "type": "bar",
                "name": whom_tested(comparison).capitalize(),
                "orientation": "h",
                "x": [level.mean for level in levels.values()],
                "y": plain(levels),
                "error_x": _error_bars(list(levels.values())) | {"color": GREY},
                "marker": {"color": _SPLIT_COLOURS[comparison.split], "opacity": 0.5},  # or it hides half the interval
            }
        )
    first = comparisons[0]
    if published := {row["name"]: row["published_accuracy"] for row in first.rows if row["published_accuracy"]}:
        marker = {"symbol": "diamond", "size": 9, "color": colour(3)}
        points = {"x": list(published.values()), "y": plain(published), "mode": "markers", "marker": marker}
        traces.append({"name": "Published, on other data"} | points)
    scale = PERCENT | {"rangemode": "tozero", "title": score_title(first.score, first.is_spelling)}
    variants = list(dict.fromkeys(variant for comparison in comparisons for variant in _levels(comparison)))
    return _listed("scores", traces, variants, scale, 14 + 12 * len(comparisons))


def sweep_figures(comparison: Comparison) -> list[Figure]:
    return [
        figure
        for number, sweep in enumerate(comparison.study.sweeps, 1)
        for setting in next(iter(sweep.points.values()))
        if (figure := _score_against(comparison, sweep, setting, number)).traces
    ]


def _score_against(comparison: Comparison, sweep: Sweep, setting: str, number: int) -> Figure:
    """A line for each combination of the sweep's other settings."""
    levels, values = _levels(comparison), [point[setting] for point in sweep.points.values()]
    are_numbers = all(type(value) in (int, float) for value in values)
    lines = defaultdict(list)
    for variant, point in sweep.points.items():
        if variant in levels:
            others = " ".join(f"{name}={shown(value)}" for name, value in point.items() if name != setting)
            lines[others or sweep.name].append((point[setting], levels[variant]))
    traces = []
    for index, (name, points) in enumerate(lines.items()):
        places, spans = zip(*(sorted(points) if are_numbers else points), strict=True)
        traces.append(
            {
                "name": plain([name])[0],
                "x": list(places) if are_numbers else plain(map(shown, places)),
                "y": [span.mean for span in spans],
                "error_y": _error_bars(spans),
                "mode": "lines+markers" if are_numbers else "markers",
                "marker": {"size": 9, "color": colour(index)},
                "line": {"color": colour(index)},
            }
        )
    axis: dict[str, Any] = NAMES | {"range": [-0.5, len(set(map(shown, values))) - 0.5]}
    if are_numbers:
        ticks = sorted(set(values))
        axis = {"type": "log" if 0 < 10 * ticks[0] <= ticks[-1] else "linear", "tickvals": ticks}
        axis["ticktext"] = [f"{tick:g}" for tick in ticks]
    layout = {"xaxis": axis | {"title": plain([setting])[0]}, "yaxis": _score_axis(comparison), "showlegend": True}
    safe = "".join(character for character in setting if character.isalnum() or character == "_")
    return Figure(f"sweep{number}-{safe}-{comparison.split}", traces, layout)


def score_against_time(comparison: Comparison) -> Figure:
    shades = dict(zip(leading(comparison), COLOURS, strict=False))
    traces = [
        {
            "name": plain([row["name"]])[0],
            "x": [row["seconds"]],
            "y": [level.mean],
            "error_y": _error_bars([level]),
            "mode": "markers",
            "marker": {"size": 12, "color": shades.get(row["name"], "#cbd5e1")},
            "showlegend": row["name"] in shades,
        }
        for row in comparison.rows
        if (level := level_in(row, comparison.score))
    ]
    layout = {"xaxis": {"title": "Training time (s)"}, "yaxis": _score_axis(comparison), "legend": {"orientation": "v"}}
    return Figure(f"time-{comparison.split}", traces, layout)


def curves(runs_by_variant: dict[str, list[Run]], figure: str, hidden: Container[str] = ()) -> Figure:
    """A line is the mean of a variant's runs, and its band their range. Unlike validation parts get a panel each."""
    panels = {(): "training"} | _validation_panels(runs_by_variant)
    traces: list[Trace] = []
    for index, (variant, runs) in enumerate(runs_by_variant.items()):
        for number, panel in enumerate(panels if variant not in hidden else (), 1):
            name = f"validation_{figure}" if panel else figure
            if histories := [r.history for r in runs if r.history.get(name) and panel in ((), _validation_part(r))]:
                common = {"xaxis": f"x{number}" if panel else "x", "name": plain([variant])[0], "mode": "lines"}
                *band, line = _band_and_line(histories, name, colour(index))
                traces += [common | trace | {"showlegend": False} for trace in band]
                traces.append(common | line | {"showlegend": not panel})
    epochs = sorted({epoch for trace in traces for epoch in trace["x"]})
    whole = {"tickvals": epochs, "ticktext": [*map(str, epochs)]} if len(epochs) < 10 else {}
    layout: dict[str, Any] = {
        f"xaxis{index + 1 if index else ''}": whole
        | {
            "domain": [index / len(panels) + 0.015 * bool(index), (index + 1) / len(panels) - 0.015],
            "title": f"Epoch ({title})",
            "anchor": "y",
        }
        for index, title in enumerate(panels.values())
    }
    scale = PERCENT if figure == "accuracy" else {"type": "log"}
    layout["yaxis"] = scale | {"title": "Top-1" if figure == "accuracy" else "MSE" if figure == "mse" else "Loss"}
    return Figure(f"curves-{figure}", traces, layout | {"legend": {"itemclick": False, "itemdoubleclick": False}})


def _validation_part(run: Run) -> tuple[Any, ...]:
    assert run.config
    config, recipe = run.config, run.config.recipe
    return config.dataset_fingerprint, recipe.refit or config.split == "all", recipe.validation_share


def _validation_panels(runs_by_variant: dict[str, list[Run]]) -> dict[tuple[Any, ...], str]:
    on_strangers = defaultdict(set)
    for runs in runs_by_variant.values():
        for run in runs:
            if run.config and run.history.get("validation_loss"):
                on_strangers[_validation_part(run)].add(run.result.get("calibrated_on_strangers"))
    whom = {(True,): " on unseen signers", (False,): " on training signers"}
    return {
        part: f"validation{f' set {number}' if len(on_strangers) > 1 else ''}{whom.get(tuple(kinds - {None}), '')}"  # type: ignore[arg-type]
        for number, (part, kinds) in enumerate(on_strangers.items(), 1)
    }


def _band_and_line(histories: list[dict[str, list[float]]], name: str, shade: str) -> list[Trace]:
    longest = max(histories, key=lambda history: len(history[name]))
    kept = np.unique(np.linspace(0, len(longest[name]) - 1, _MOST_CURVE_POINTS).round().astype(int)).tolist()
    epochs = [longest["epoch"][i] if "epoch" in longest else i + 1 for i in kept]
    rows = (history[name] for history in histories if ("epoch" in history) == ("epoch" in longest))
    values = np.array([[row[i] if i < len(row) else np.nan for i in kept] for row in rows])
    line = {"x": epochs, "y": np.nanmean(values, 0).round(5).tolist(), "line": {"color": shade, "width": 2}}
    if len(values) == 1:
        return [line]
    band = {"x": epochs + epochs[::-1], "y": [*np.nanmax(values, 0).tolist(), *np.nanmin(values, 0)[::-1].tolist()]}
    return [
        band | {"fill": "toself", "fillcolor": shade, "opacity": 0.13, "line": {"width": 0}, "hoverinfo": "skip"},
        line,
    ]
