from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from handspan.datasets import Dataset, Sample
from handspan.errors import HandspanError
from handspan.labels import identity
from handspan.models.inputs import Inputs
from handspan.models.model import Model, marks
from handspan.training.metrics import measure


def score_samples(model: Model, dataset: Dataset, samples: Sequence[Sample]) -> dict[str, Any]:
    classes = {identity(label): index for index, label in enumerate(model.labels)}
    targets = np.array([classes[identity(sample.label)] for sample in samples])
    scores = model.score(Inputs(model.network, dataset, samples, model.device).in_batches())
    confidence = scores.probabilities.amax(1).numpy()
    return measure(
        samples, targets, scores.logits.log_softmax(1).numpy(), confidence, scores.is_known.numpy(), model.labels
    )


def evaluate(model: Model, dataset: Dataset) -> dict[str, Any]:
    """Score a model on the samples that it was not trained on. If there are none, on all, and say so."""
    if model.config.kind != dataset.kind:
        raise HandspanError(f"The model reads {model.config.kind}s, but {dataset.name} holds {dataset.kind}s.")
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
    return result | score_samples(model, dataset, unseen or samples)
