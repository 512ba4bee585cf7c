"""A recipe: a network family, its settings, and how to train it."""

import math
import typing
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from handspan.errors import HandspanError

OPTIMIZERS = ("sgd", "adam", "adamw")
SCHEDULES = ("constant", "cosine", "plateau", "inverse")


@dataclass(frozen=True)
class Recipe:
    name: str
    family: str
    settings: dict[str, Any] = field(default_factory=dict)
    epochs: int = 300
    batch_size: int = 128
    optimizer: str = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.0
    weight_decay: float = 0.0
    schedule: str = "constant"
    gradient_clip: float = 0.0
    label_smoothing: float = 0.0
    augment: bool = False
    # Draw signs and signers evenly, however many samples each has.
    balanced: bool = False
    # For balanced draws, an epoch is this many samples for each sign; 0 means the size of the dataset.
    draws_per_sign: int = 0
    validation_share: float = 0.1
    # After calibrating on the validation part, train again with it included.
    refit: bool = False
    # ASL's J and Z are movements: read them from the fingertip's path, and seldom from one frame.
    strokes: bool = False

    def __post_init__(self) -> None:
        for name, choices in (("optimizer", OPTIMIZERS), ("schedule", SCHEDULES)):
            if getattr(self, name) not in choices:
                raise HandspanError(f"{name} must be one of {', '.join(choices)}.")
        if self.epochs < 1 or self.batch_size < 2 or self.learning_rate <= 0:
            raise HandspanError("Training needs at least 1 epoch, batches of 2 or more, and a learning rate above 0.")
        shares = (self.momentum, self.label_smoothing, self.validation_share)
        if not all(0 <= share < 1 for share in shares) or min(self.weight_decay, self.gradient_clip) < 0:
            raise HandspanError(
                "momentum, label_smoothing and validation_share must be from 0 to under 1, "
                "and weight_decay and gradient_clip cannot be negative."
            )


def typed(owner: type, values: dict[str, Any]) -> dict[str, Any]:
    """Values from JSON, TOML or a form, as the types that the dataclass `owner` declares."""
    types = typing.get_type_hints(owner)
    if unknown := values.keys() - types.keys():
        raise HandspanError(f"There is no setting called {min(unknown)!r}; there are: {', '.join(types)}.")
    return {name: _as_type(name, value, types[name]) for name, value in values.items()}


def _as_type(name: str, value: Any, kind: Any) -> Any:
    if typing.get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            raise HandspanError(f"{name} must be a list, with one value for each layer.")
        return tuple(_as_type(name, item, typing.get_args(kind)[0]) for item in value)
    if kind in (int, float) and type(value) in (int, float) and math.isfinite(value) and kind(value) == value:
        return kind(value)
    if kind is not float and type(value) is (typing.get_origin(kind) or kind):
        return value.strip().lower() if kind is str and name != "name" else value
    expected = {int: "a whole number", float: "a number", bool: "true or false"}.get(kind, "text")
    raise HandspanError(f"{name} must be {expected}, not {value!r}.")


def varied(recipe: Recipe, **changes: Any) -> Recipe:
    """`changes` may name the recipe's own fields and its family's settings alike."""
    own = {field.name for field in fields(Recipe)} - {"family", "settings"}
    settings = recipe.settings | {name: value for name, value in changes.items() if name not in own}
    return replace(recipe, settings=settings, **typed(Recipe, {k: v for k, v in changes.items() if k in own}))


def flattened(recipe: Recipe) -> dict[str, Any]:
    return {name: value for name, value in asdict(recipe).items() if name != "settings"} | recipe.settings
