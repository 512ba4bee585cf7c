"""What a study compares and which claims it tests: the built-in ones, or a user's TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.networks import Recipe, add_family_file, preset, varied
from handspan.networks.mlp import PUBLISHED
from handspan.validation import Schema, validated


@dataclass(frozen=True)
class Claim:
    text: str
    test: Literal["beats", "collapses", "best", "slower", "time is not accuracy"]
    variants: list[str] = field(default_factory=list)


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


_WITHOUT: dict[str, dict[str, Any]] = {
    "no-group-embedding": {"group_embedding": False},
    "no-face": {"face": False},
    "no-residuals": {"residuals": False},
    "depth-1": {"depth": 1},
    "depth-2": {"depth": 2},
    "no-self-attention": {"self_attention": False},
    "mean-pooling": {"pooling": "mean"},
    "last-pooling": {"pooling": "last"},
}

BUILT_IN = {
    definition.title: definition
    for definition in (
        Definition("letters", [preset(name) for name in PUBLISHED], _letter_claims("mlp-")),
        Definition("letters-controlled", [_controlled(name) for name in PUBLISHED], _letter_claims("adam-")),
        Definition(
            "words",
            [preset("bilstm"), *(varied(preset("bilstm"), name=name, **change) for name, change in _WITHOUT.items())],
            [beats("bilstm", name) for name in _WITHOUT],
        ),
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
    return compared_with_first(title, [_variant(row) for row in rows], validated(Plan, content))


def compared_with_first(title: str, variants: list[Recipe], plan: Plan) -> Definition:
    """A user's study. Its first variant is the baseline that the others claim to beat."""
    return Definition(title, variants, [beats(variant.name, variants[0].name) for variant in variants[1:]], plan)


def _variant(row: Any) -> Recipe:
    changes = _lower_keys(row) if isinstance(row, dict) else {"preset": row}
    if "preset" not in changes:
        raise HandspanError('Each [[variant]] needs a preset to start from, as in preset = "mlp-base".')
    recipe = preset(str(changes.pop("preset")))
    return varied(recipe, **changes | {"name": checked_label(str(changes.get("name", recipe.name)))})


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
