"""Network families and their presets. Torch loads when a family is first asked for."""

from dataclasses import asdict, replace
from importlib import import_module
from typing import TYPE_CHECKING

from handspan.errors import HandspanError
from handspan.networks.presets import DEFAULT_PRESETS, PRESETS, preset
from handspan.networks.recipes import Recipe, typed, varied

if TYPE_CHECKING:
    from handspan.networks.base import Network

__all__ = ["DEFAULT_PRESETS", "PRESETS", "Recipe", "build_network", "completed", "family", "preset", "varied"]

FAMILIES = {"mlp": "MLP", "handshape": "Handshape", "bilstm": "AttentionBiLSTM", "c3d": "C3D", "motion": "Motion"}


def family(name: str) -> type["Network"]:
    if name not in FAMILIES:
        raise HandspanError(f"There is no network family called {name!r}; a newer Handspan may have it.")
    return getattr(import_module(f"handspan.networks.{name}"), FAMILIES[name])


def completed(recipe: Recipe) -> Recipe:
    """With every setting checked and written out, so that a saved model does not depend on later defaults."""
    settings = family(recipe.family).settings_type
    return replace(recipe, settings=asdict(settings(**typed(settings, recipe.settings))))


def build_network(recipe: Recipe, classes: int) -> "Network":
    network = family(recipe.family)
    return network(network.settings_type(**completed(recipe).settings), classes)
