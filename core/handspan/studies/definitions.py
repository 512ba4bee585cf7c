"""What a study compares and which claims it tests, and how a user's variants and sweeps become one."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import PureWindowsPath
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.models.config import WEIGHTS
from handspan.networks import Recipe, family, preset, varied
from handspan.networks.tasks import Task
from handspan.validation import Schema

MAX_VARIANTS = 500
DATA_SETTINGS = ("refit", "validation_share")  # these decide which samples a run trains on

Row = dict[str, Any]  # a [[variant]] table: a preset, changes to it, and perhaps a sweep


@dataclass(frozen=True)
class Claim:
    text: str
    test: Literal["beats", "collapses", "best", "slower", "time is not accuracy"]
    variants: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sweep:
    name: str
    points: dict[str, dict[str, Any]]  # for each of its variants, the values of the swept settings


class Plan(Schema):
    """How to run a study. An empty or zero value leaves the choice to the dataset or the preset."""

    data: str = ""
    split: str = ""  # one, or several with commas between
    folds: NonNegativeInt = 0
    seeds: PositiveInt = 3
    epochs: NonNegativeInt = 0


@dataclass(frozen=True)
class Definition:
    title: str
    variants: list[Recipe]
    claims: list[Claim] = field(default_factory=list)
    plan: Plan = field(default_factory=Plan)
    sweeps: list[Sweep] = field(default_factory=list)
    evens_data: bool = True  # false where the data settings are what is being compared


def beats(winner: str, loser: str) -> Claim:
    return Claim(f"{winner} is more accurate than {loser}", "beats", [winner, loser])


def compared_with_first(title: str, rows: list[Row], plan: Plan) -> Definition:
    """A user's study. Its first variant is the baseline that the others claim to beat."""
    variants: list[Recipe] = []
    sweeps, named = [], set()
    for row in rows:
        changes = dict(row)
        swept = _swept(changes.pop("sweep", {}))
        if "preset" not in changes | swept:
            raise HandspanError('Each [[variant]] needs a preset to start from, as in preset = "mlp-base".')
        if len(variants) + math.prod(map(len, swept.values())) > MAX_VARIANTS:
            raise HandspanError(f"That is more than the limit of {MAX_VARIANTS} variants in a study.")
        stem, points = str(changes.pop("name", "")), {}
        for values in product(*swept.values()):
            point = dict(zip(swept, values, strict=True))
            variants.append(_variant(stem, changes, point))
            points[variants[-1].name] = {name: _without_path(name, value) for name, value in point.items()}
        if swept:
            sweeps.append(Sweep(stem or str(changes.get("preset", "")), points))
        named |= changes.keys() | swept.keys()
    claims = [beats(variant.name, variants[0].name) for variant in variants[1:]]
    return Definition(title, variants, claims, plan, sweeps, named.isdisjoint(DATA_SETTINGS))


def _swept(table: Any) -> dict[str, list[Any]]:
    if not isinstance(table, dict) or not all(isinstance(values, list) and values for values in table.values()):
        raise HandspanError("[variant.sweep] takes a list for each setting, as in learning_rate = [0.01, 0.001].")
    return table


def _variant(stem: str, changes: Row, point: Row) -> Recipe:
    changes = changes | point
    recipe = preset(str(changes.pop("preset")))
    _check_names(changes, recipe)
    values = [f"{name}={shown(_without_path(name, value))}" for name, value in point.items() if name != "preset"]
    stems = [stem, recipe.name] if "preset" in point else [stem or recipe.name]
    return varied(recipe, **changes | {"name": checked_label(" ".join(filter(None, [*stems, *values])))})


def _check_names(settings: Iterable[str], recipe: Recipe) -> None:
    common = (name for name in Recipe.model_fields if name not in ("name", "family", "task", "settings"))
    known = [*family(recipe.family).Settings.model_fields, *common, *Task.model_fields]
    if unknown := next((name for name in settings if name not in known), None):
        if unknown in Plan.model_fields:
            raise HandspanError(f"{unknown} is set for the whole study, above the first [[variant]].")
        raise HandspanError(f"{recipe.name} has no setting called {unknown!r}; there are: {', '.join(known)}.")


def _without_path(setting: str, value: Any) -> Any:
    """A variant's name is shared with its results, and must not say where a file lay."""
    parts = PureWindowsPath(value).parts if setting == "init" and isinstance(value, str) else ()
    return "/".join(parts[-2:] if parts[-1] == WEIGHTS else parts[-1:]) if parts else value


def shown(value: object) -> str:
    """A setting's value, for people."""
    if isinstance(value, list | tuple):
        return "/".join(map(shown, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{name} {shown(item)}" for name, item in value.items()) or "none"
    return ("no", "yes")[value] if isinstance(value, bool) else "none" if value in ("", None) else str(value)
