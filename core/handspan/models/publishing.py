"""Giving a model a name of its own, which is what the demo offers to visitors."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from handspan import workspace
from handspan.datasets import Dataset, Sample
from handspan.datasets.examples import Example, examples_from_json, examples_to_json
from handspan.errors import HandspanError
from handspan.labels import identity
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import are_together, frames_at, hands_by_prominence, signing_part
from handspan.landmarks.points import FACE
from handspan.models.catalog import CARD, EXAMPLES, TAUGHT, taught_examples
from handspan.models.config import WEIGHTS
from handspan.models.inputs import Inputs
from handspan.models.model import Model
from handspan.models.privacy import shareable_records
from handspan.scratch import scratch_folder
from handspan.storage import move_over, write_json

_CANDIDATES_PER_SIGN = 30
_EXAMPLE_FRAMES = 20


def free_place(name: str, parent: Path | None = None) -> Path:
    name = workspace.checked_name(name)
    target = (parent or workspace.models_folder()) / name
    if target.exists() or (parent is None and (workspace.BUNDLED_MODELS / name).exists()):
        raise HandspanError(f"There is already a model called {name}; choose another name.")
    return target


def publish(
    source: Path,
    name: str,
    *,
    examples: Sequence[Example] | None = None,
    taught: Sequence[Example] | None = None,
    parent: Path | None = None,
) -> Path:
    """Copy a model to `name`. It carries `examples` of its signs, by default typical ones from its dataset."""
    target = free_place(name, parent)
    examples = stored_examples(source) if examples is None else examples
    taught = taught_examples(source) if taught is None else taught
    with scratch_folder(target.parent) as scratch:
        staged = scratch / target.name
        staged.mkdir()
        shutil.copyfile(source / WEIGHTS, staged / WEIGHTS)
        for file, record in shareable_records(source).items():
            write_json(staged / file, record)
        for file, content in ((EXAMPLES, examples), (TAUGHT, taught)):
            if content:
                (staged / file).write_text(examples_to_json(content), "utf-8")
        if (source / CARD).exists():
            shutil.copyfile(source / CARD, staged / CARD)  # its terms go with it
        move_over(staged, target)
    return target


def stored_examples(folder: Path) -> list[Example]:
    """What a published model carries; for a run, examples from its dataset, if that is still there."""
    if (folder / EXAMPLES).exists():
        return examples_from_json((folder / EXAMPLES).read_bytes())
    if folder.parent != workspace.runs_folder():
        return []
    model = Model.load(folder)
    try:
        return typical_examples(model, model.config.open_dataset())
    except HandspanError:
        return []


def typical_examples(model: Model, dataset: Dataset) -> list[Example]:
    """For each sign, the sample nearest to the others among those that the model reads well."""
    by_sign: dict[str, list[Sample]] = {}
    for sample in sorted(dataset.samples, key=lambda sample: sample.key):
        by_sign.setdefault(identity(sample.label), []).append(sample)
    examples = []
    for index, label in enumerate(model.labels):
        if samples := by_sign.get(identity(label), [])[: 3 if model.config.task.input.pixels else _CANDIDATES_PER_SIGN]:
            scores = model.score(Inputs(model.network, dataset, samples, model.device).in_batches())
            apart = torch.cdist(scores.descriptors, scores.descriptors[None, :, 0]).amin(1).median(1).values
            best = samples[int((apart - scores.probabilities[:, index]).argmin())]
            examples.append(Example(label, _for_showing(dataset.landmarks(best), model.network.hands)))
    return _with_stroke_starts(examples, model.config.task.decoder.stroke_starts)


def _with_stroke_starts(examples: list[Example], starts: dict[str, str]) -> list[Example]:
    """A photo of a stroke may be from any part of it, and a learner needs the shape that it starts from."""
    shapes = {label.upper(): landmarks for label, landmarks in examples}
    return [Example(label, shapes.get(starts.get(label.upper(), ""), landmarks)) for label, landmarks in examples]


def _for_showing(landmarks: Landmarks, hands: int) -> Landmarks:
    if landmarks.scope == "hands":
        is_pair = hands == 2 and are_together(landmarks.points[0])
        return landmarks if is_pair else Landmarks.from_hand(hands_by_prominence(landmarks.points[0])[0, :, :3])
    sign = signing_part(landmarks)
    sign = sign[np.unique(frames_at(sign.times, np.linspace(0, 1, _EXAMPLE_FRAMES)))]
    sign.points[:, FACE] = np.nan  # a target needs nobody's face
    return sign
