"""A recipe: a network family, its settings and task, and how to train it."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from handspan.networks.tasks import Task
from handspan.validation import AnyCase, Schema, Share, validated

# What our own presets have in common.
ROBUST_TRAINING: dict[str, Any] = {"optimizer": "adamw", "schedule": "cosine", "label_smoothing": 0.1, "augment": True}


class Recipe(Schema):
    name: str
    family: str
    task: Task
    settings: dict[str, Any] = Field(default_factory=dict)
    init: str = ""  # a model or a checkpoint to start from
    freeze: bool = False  # train only the output layer, and leave the rest as `init` has it
    epochs: PositiveInt = 300
    batch_size: int = Field(default=128, ge=2)
    optimizer: Annotated[Literal["sgd", "adam", "adamw", "muon"], AnyCase] = "adam"
    learning_rate: PositiveFloat = 1e-3
    momentum: Share = 0.0
    weight_decay: NonNegativeFloat = 0.0
    schedule: Annotated[Literal["constant", "cosine", "plateau", "inverse"], AnyCase] = "constant"
    gradient_clip: NonNegativeFloat = 0.0
    label_smoothing: Share = 0.0
    logit_margin: NonNegativeFloat = 0.0  # by which the right class must win
    twin_weight: Share = 0.0  # as a target, of another label that one of the class's takes is also filed under
    augment: bool = False
    balanced: bool = False  # draw signs and signers evenly, however many samples each has
    draws_per_sign: NonNegativeInt = 0  # in an epoch of balanced draws; 0 means the size of the dataset
    label_weights: dict[str, PositiveFloat] = Field(default_factory=dict)  # in balanced draws; others have 1
    validation_share: Share = 0.1
    refit: bool = False  # after calibrating on the validation part, train again with it included


def varied(recipe: Recipe, **changes: Any) -> Recipe:
    """`changes` may name the recipe's own fields, its family's settings, and tables of changes to its task's parts."""
    values = recipe.model_dump()
    for name, value in changes.items():
        if name in Task.model_fields:
            values["task"][name] = values["task"][name] | value if isinstance(value, dict) else value
        else:
            is_own = name in Recipe.model_fields and name not in ("family", "settings")
            (values if is_own else values["settings"])[name] = value
    return validated(Recipe, values)


def flattened(recipe: Recipe) -> dict[str, Any]:
    return recipe.model_dump(exclude={"settings", "task"}) | recipe.settings
