"""What a study compares and which claims it tests: the built-in ones, or a user's TOML file."""

import math
import tomllib
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.models.config import WEIGHTS
from handspan.networks import Recipe, add_family_file, preset, varied
from handspan.networks.mlp import PUBLISHED
from handspan.validation import Schema, validated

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


def _letter_claims(prefix: str) -> list[Claim]:
    pairs = (
        ("l1-first", "l1-all"),
        ("l2-first", "l2-all"),
        ("dropout-one", "dropout-all"),
        ("batchnorm-one", "batchnorm-all"),
    )
    collapsing, light, heavy = (prefix + name for name in ("l1-all", "batchnorm-one", "batchnorm-all"))
    return [
        *(beats(prefix + lighter, prefix + heavier) for lighter, heavier in pairs),
        Claim(f"{collapsing} collapses", "collapses", [collapsing]),
        Claim(f"{light} is the most accurate", "best", [light]),
        Claim(f"{heavy} trains about 60% longer than {light}", "slower", [heavy, light]),
        Claim("Longer training time does not mean higher accuracy", "time is not accuracy"),
    ]


def _controlled(name: str) -> Recipe:
    same = {"activations": ("tanh",) * 4, "optimizer": "adam", "learning_rate": 1e-3}
    return varied(preset(name), name=name.replace("mlp-", "adam-"), **same)


_BILSTM_WITHOUT: dict[str, dict[str, Any]] = {
    "no-group-embedding": {"group_embedding": False},
    "no-face": {"face": False},
    "no-residuals": {"residuals": False},
    "depth-1": {"depth": 1},
    "depth-2": {"depth": 2},
    "no-self-attention": {"self_attention": False},
    "mean-pooling": {"pooling": "mean"},
    "last-pooling": {"pooling": "last"},
}

_ENCODER_WITHOUT: dict[str, dict[str, Any]] = {
    "no-handshape": {"handshape": False},
    "no-place": {"place": False},
    "no-other-hand": {"other_hand": False},
    "no-time-blocks": {"blocks": 0},
    "no-augmentation": {"augment": False},
}


def _ablation(title: str, whole: Recipe, without: dict[str, dict[str, Any]]) -> Definition:
    variants = [whole, *(varied(whole, name=name, **change) for name, change in without.items())]
    return Definition(title, variants, [beats(whole.name, name) for name in without])


BUILT_IN = {
    definition.title: definition
    for definition in (
        Definition("letters-controlled", [_controlled(name) for name in PUBLISHED], _letter_claims("adam-")),
        Definition("letters", [preset(name) for name in PUBLISHED], _letter_claims("mlp-")),
        # The dictionary's encoder from scratch, with a batch and a schedule for a small vocabulary.
        _ablation(
            "encoder",
            varied(preset("dictionary"), name="encoder", batch_size=64, epochs=25, shared_signs=False),
            _ENCODER_WITHOUT,
        ),
        _ablation("words", preset("bilstm"), _BILSTM_WITHOUT),
    )
}


def find_definition(study: str) -> Definition:
    if study.strip().lower() in BUILT_IN:
        return BUILT_IN[study.strip().lower()]
    if not (path := Path(study)).is_file():
        raise HandspanError(f"{study!r} is neither a TOML file nor one of {', '.join(BUILT_IN)}.")
    try:
        return parse_definition(path.read_text("utf-8-sig"), path.stem, path.parent)
    except UnicodeDecodeError as error:
        raise HandspanError(f"{path.name} is not UTF-8 text; save it as UTF-8.") from error


def parse_definition(text: str, title: str, folder: Path | None = None) -> Definition:
    """`folder` is where its file lies. One that was uploaded has none, and may not name code to run."""
    try:
        content = _lower_keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise HandspanError(f"The study is not valid TOML: {error}.") from error
    rows = content.pop("variant", None) or content.pop("variants", None)
    if not isinstance(rows, list) or not rows:
        raise HandspanError('The study needs at least one [[variant]], each with a preset, as in preset = "mlp-base".')
    files = content.pop("families", [])
    for file in files if isinstance(files, list) else [files]:
        if folder is None:
            raise HandspanError("An uploaded study cannot load code; remove families, and serve with --family FILE.")
        add_family_file(folder / str(file))
    title = checked_label(str(content.pop("name", title)))
    return compared_with_first(title, rows, validated(Plan, content))


def compared_with_first(title: str, rows: list[Any], plan: Plan) -> Definition:
    """A user's study. Its first variant is the baseline that the others claim to beat."""
    variants: list[Recipe] = []
    sweeps, named = [], set()
    for row in rows:
        changes = _lower_keys(row) if isinstance(row, dict) else {"preset": row}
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
    return _lower_keys(table)


def _variant(stem: str, changes: Row, point: Row) -> Recipe:
    changes = changes | point
    recipe = preset(str(changes.pop("preset")))
    values = [f"{name}={shown(_without_path(name, value))}" for name, value in point.items() if name != "preset"]
    stems = [stem, recipe.name] if "preset" in point else [stem or recipe.name]
    return varied(recipe, **changes | {"name": checked_label(" ".join(filter(None, [*stems, *values])))})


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


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
