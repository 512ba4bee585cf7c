"""What a network is trained to do, with one file for each objective. A model's task names its own."""

from handspan.datasets import Dataset
from handspan.errors import HandspanError
from handspan.networks import Recipe
from handspan.training.objectives.base import Objective
from handspan.training.objectives.classification import Classification
from handspan.training.objectives.spelling import Spelling

OBJECTIVES: dict[str, type[Objective]] = {"classification": Classification, "spelling": Spelling}


def objective_for(recipe: Recipe, dataset: Dataset) -> Objective:
    if recipe.task.objective not in OBJECTIVES:
        raise HandspanError(
            f"There is no objective called {recipe.task.objective!r}; there are: {', '.join(OBJECTIVES)}."
        )
    return OBJECTIVES[recipe.task.objective](recipe, dataset)
