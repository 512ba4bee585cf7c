from typing import Any

import torch

from handspan.datasets import Dataset
from handspan.errors import HandspanError
from handspan.labels import identity
from handspan.models.inputs import Inputs
from handspan.models.model import Model, marks
from handspan.training.objectives import objective_for


def evaluate(model: Model, dataset: Dataset) -> dict[str, Any]:
    """Score a model on the samples that it was not trained on. If there are none, on all, and say so."""
    objective = objective_for(model.config.recipe, dataset)
    objective.labels()
    known = set(map(identity, model.labels))
    samples = [sample for sample in dataset.samples if identity(sample.label) in known]
    if not samples:
        raise HandspanError(f"The model knows none of the signs in {dataset.name}.")
    was_seen = torch.isin(marks(samples), model.trained_on).tolist()
    unseen = [sample for sample, seen in zip(samples, was_seen, strict=True) if not seen]
    result = {
        "split": "unseen samples" if unseen else "training data",
        "seen_in_training": sum(was_seen),
        "other_signs": len(dataset) - len(samples),
    }
    if others := [sample for sample in dataset.samples if identity(sample.label) not in known]:
        is_known = model.score(Inputs(model.network, dataset, others, model.device).in_batches()).is_known
        result["other_signs_declined"] = round(1 - float(is_known.float().mean()), 5)
    return result | objective.score(model, unseen or samples)
