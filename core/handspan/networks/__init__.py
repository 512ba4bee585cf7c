"""Network families and their presets. Torch loads when a family is first asked for."""

from typing import TYPE_CHECKING

from handspan.networks.recipes import Recipe, varied
from handspan.networks.registry import add_family_file, family, preset, presets, register_family, register_preset
from handspan.validation import validated

if TYPE_CHECKING:
    from handspan.datasets import Dataset
    from handspan.networks.base import Network

__all__ = ["Recipe", "add_family_file", "family", "preset", "presets", "register_family", "register_preset", "varied"]

DEFAULT_PRESETS = {"still": "handshape", "clip": "motion"}  # by the dataset's kind


def default_preset(dataset: "Dataset") -> str:
    return "spelling" if any(sample.is_spelled for sample in dataset.samples) else DEFAULT_PRESETS[dataset.kind]


def completed(recipe: Recipe) -> Recipe:
    """With every setting checked and written out, so that a saved model does not depend on later defaults."""
    settings = validated(family(recipe.family).Settings, recipe.settings)
    return recipe.model_copy(update={"settings": settings.model_dump(mode="json")})


def build_network(recipe: Recipe, classes: int) -> "Network":
    network = family(recipe.family)
    return network(validated(network.Settings, recipe.settings), classes)
