"""The presets, as data. docs/published-systems.md gives the sources, and the choices that are ours."""

from typing import Any, NamedTuple

from handspan.datasets import Kind
from handspan.errors import HandspanError
from handspan.networks.recipes import Recipe, varied


class Preset(NamedTuple):
    recipe: Recipe
    kind: Kind
    summary: str


class Published(NamedTuple):
    accuracy: float
    seconds: int


_PENALTY = 0.01
_TANH = ("tanh",) * 4
_TANH_THEN_RELU = ("tanh", "tanh", "tanh", "relu")


def _mlp(name: str, summary: str, activations: tuple[str, ...], optimizer: str, **regulariser: Any) -> Preset:
    rate = 0.01 if optimizer == "sgd" else 0.001
    settings = {"activations": activations, **regulariser}
    return Preset(Recipe(f"mlp-{name}", "mlp", settings, optimizer=optimizer, learning_rate=rate), "still", summary)


_NINE = (
    (_mlp("base", "No regularisation", _TANH, "sgd"), Published(0.9963, 408)),
    (_mlp("l1-first", "L1 on the first layer", _TANH, "sgd", l1=(_PENALTY,)), Published(0.9449, 503)),
    (_mlp("l1-all", "L1 on every layer", _TANH, "sgd", l1=(_PENALTY,) * 4), Published(0.0604, 579)),
    (_mlp("l2-first", "L2 on the first layer", ("relu",) * 4, "adam", l2=(_PENALTY,)), Published(0.9957, 327)),
    (_mlp("l2-all", "L2 on every layer", _TANH_THEN_RELU, "adam", l2=(_PENALTY,) * 4), Published(0.9464, 560)),
    (_mlp("dropout-one", "One dropout", _TANH_THEN_RELU, "adam", dropout=(0.5,)), Published(0.9972, 598)),
    (
        _mlp("dropout-all", "Four dropouts", _TANH_THEN_RELU, "adam", dropout=(0.5, 0.5, 0.5, 0.3)),
        Published(0.9942, 694),
    ),
    (_mlp("batchnorm-one", "One batch norm", _TANH, "adam", batch_norm=(True,)), Published(0.9982, 1325)),
    (
        _mlp("batchnorm-all", "Batch norm after every layer", _TANH, "adam", batch_norm=(True,) * 4),
        Published(0.9969, 2131),
    ),
)
PUBLISHED = {row.recipe.name: figures for row, figures in _NINE}

_OURS: dict[str, Any] = {
    "optimizer": "adamw",
    "schedule": "cosine",
    "label_smoothing": 0.1,
    "augment": True,
    "balanced": True,
    "refit": True,
}
_HANDSHAPE = Recipe(
    "handshape",
    "handshape",
    epochs=30,
    batch_size=256,
    learning_rate=4e-3,
    weight_decay=0.05,
    draws_per_sign=400,
    **_OURS,
)
_MOTION = Recipe(
    "motion",
    "motion",
    epochs=35,
    batch_size=32,
    learning_rate=3e-3,
    weight_decay=0.1,
    draws_per_sign=25,
    validation_share=0.2,
    **_OURS,
)
_BILSTM = Recipe(
    "bilstm", "bilstm", epochs=60, batch_size=64, weight_decay=1e-4, gradient_clip=1, schedule="plateau", augment=True
)
_C3D = Recipe(
    "c3d",
    "c3d",
    epochs=100,
    batch_size=16,
    optimizer="sgd",
    learning_rate=1e-4,
    momentum=0.9,
    schedule="inverse",
    validation_share=0.05,
)
_C3D_SMALL = varied(
    _C3D,
    name="c3d-small",
    width=0.25,
    half_size=True,
    batch_norm=True,
    motion=True,
    epochs=12,
    optimizer="adamw",
    learning_rate=1e-3,
    momentum=0,
    weight_decay=0.05,
    schedule="cosine",
    label_smoothing=0.1,
    augment=True,
)

PRESETS = {
    row.recipe.name: row
    for row in (
        Preset(_HANDSHAPE, "still", "Ours for stills: one or two hands, either side"),
        Preset(varied(_HANDSHAPE, name="asl-letters", strokes=True), "still", "handshape, with J and Z as strokes"),
        *(row for row, _ in _NINE),
        Preset(_MOTION, "clip", "Ours for clips: handshape, place and movement"),
        Preset(_BILSTM, "clip", "The published attention BiLSTM"),
        Preset(_C3D, "clip", "The published C3D, on pixels; needs a GPU"),
        Preset(_C3D_SMALL, "clip", "A narrow C3D for CPUs"),
    )
}
DEFAULT_PRESETS: dict[Kind, str] = {"still": "handshape", "clip": "motion"}


def preset(name: str) -> Recipe:
    if (key := name.strip().lower()) not in PRESETS:
        raise HandspanError(f"There is no preset called {name!r}; there are: {', '.join(PRESETS)}.")
    return PRESETS[key].recipe
