"""Scoring a model, with any signs that were taught to it, on a dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from handspan.datasets import Dataset, Sample
from handspan.errors import HandspanError
from handspan.labels import class_indices, identity
from handspan.models.inputs import Inputs
from handspan.models.provenance import Provenance
from handspan.recognition.classifier import Classifier
from handspan.training.held_out import held_out
from handspan.training.metrics import measure
from handspan.training.objectives import objective_for


def evaluate(classifier: Classifier, dataset: Dataset) -> dict[str, Any]:
    """On the samples and signers that it has not seen. If there are none, on the rest, and the result says so."""
    model, known = classifier.model, set(map(identity, classifier.labels))
    objective = objective_for(model.config.recipe, dataset)
    objective.check_scorable()
    samples: list[Sample] = []
    others: list[Sample] = []
    for sample in dataset.samples:
        (samples if objective.can_score(sample, known) else others).append(sample)
    if not samples:
        raise HandspanError(f"The model knows none of the signs in {dataset.name}.")
    taught = Provenance.of_signs(example.landmarks for example in classifier.examples)
    overlap = (model.trained_on | taught).overlap(dataset, samples)
    # Nothing says who showed a taught sign.
    test = held_out(samples, overlap, can_tell=model.trained_on.names_its_signers and not classifier.examples)
    result = {"split": "training data" if test.tested_on == "training data" else "unseen samples", **test.record}
    result["other_signs"] = len(others)
    if others and dataset.kind == classifier.input.kind:
        result["other_signs_declined"] = round(1 - float(np.mean(_are_known(classifier, dataset, others))), 5)
    if classifier.examples and dataset.kind == classifier.input.kind:
        return result | _score_with_taught(classifier, dataset, test.samples)
    return result | objective.score(model, test.samples)


def _are_known(classifier: Classifier, dataset: Dataset, samples: Sequence[Sample]) -> list[bool]:
    if classifier.examples:
        return [classifier.read(dataset.landmarks(sample)).is_known for sample in samples]
    model = classifier.model
    return model.score(Inputs(model.network, dataset, samples, model.device).in_batches()).is_known.tolist()


def _score_with_taught(classifier: Classifier, dataset: Dataset, samples: Sequence[Sample]) -> dict[str, Any]:
    labels, guesses = classifier.labels, [classifier.read(dataset.landmarks(sample)) for sample in samples]
    p = np.array([[guess.probabilities.get(label, 0) for label in labels] for guess in guesses]) + 1e-12
    targets = np.array(class_indices((sample.label for sample in samples), labels))
    is_known = np.array([guess.is_known for guess in guesses])
    return measure(samples, targets, np.log(p / p.sum(1, keepdims=True)), p.max(1), is_known, labels)
