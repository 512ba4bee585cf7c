"""Which presets and starting models suit a dataset."""

from contextlib import suppress

from handspan.datasets import Dataset
from handspan.errors import HandspanError
from handspan.models.catalog import published_models
from handspan.models.config import read_config
from handspan.networks import Recipe, default_preset, preset, presets
from handspan.training.objectives import objective_for

_TRANSFER = "transfer"
_FEW_CLIPS = 5000  # about half of what the dictionary learned from


def suits(recipe: Recipe, dataset: Dataset) -> bool:
    if recipe.task.objective == "classification" and any(sample.is_spelled for sample in dataset.samples):
        return False  # it would take each phrase for a sign
    try:
        objective_for(recipe, dataset).labels()
    except HandspanError:
        return False
    return True


def presets_for(dataset: Dataset) -> list[str]:
    """Without those that start from a model which is not here."""
    starts = {"", *(folder.name for folder in published_models())}
    return [name for name, row in presets().items() if row.recipe.init in starts and suits(row.recipe, dataset)]


def recommended(dataset: Dataset, fitting: list[str]) -> tuple[str, str]:
    """A preset among `fitting`, and why."""
    if _TRANSFER in fitting and len(dataset) < _FEW_CLIPS:
        start = preset(_TRANSFER).init
        return (
            _TRANSFER,
            f"With so few clips, starting from {start} reads strangers best. It is for non-commercial use.",
        )
    name = default_preset(dataset)
    if dataset.kind == "still" and "spelling" in fitting:
        return name, "If these are letters, choose spelling instead, to read them spelled at any speed."
    return name, f"{presets()[name].summary}."


def starting_models(family: str) -> list[str]:
    """The published models whose weights fit this family."""
    names = []
    for folder in published_models():
        with suppress(HandspanError):
            names += [folder.name] * (read_config(folder).recipe.family == family)
    return names
