"""A study as tables: its runs as CSV, and the settings in which its variants differ."""

import csv
import io

from handspan.networks.recipes import flattened
from handspan.studies.comparisons import FIGURES
from handspan.studies.records import Study


def runs_csv(study: Study) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["variant", "split", "fold", "seed", "state", *FIGURES, "run"])
    for run in study.runs:
        if config := run.config:
            figures = [(run.test or {}).get(figure, run.result.get(figure)) for figure in FIGURES]
            writer.writerow(
                [
                    _as_text(config.recipe.name),
                    config.split,
                    config.fold,
                    config.seed,
                    run.state,
                    *figures,
                    _as_text(run.name),
                ]
            )
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads Arabic


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def differing_settings(study: Study) -> list[dict[str, str]]:
    recipes = {run.config.recipe.name: flattened(run.config.recipe) for run in study.runs if run.config}
    names = dict.fromkeys(name for settings in recipes.values() for name in settings)
    rows = [{name: _shown(settings.get(name, "")) for name in names} for settings in recipes.values()]
    differing = [name for name in names if name == "name" or len({row[name] for row in rows}) > 1]
    return [{name: row[name] for name in differing} for row in rows]


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value))
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)
