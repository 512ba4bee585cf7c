"""The references that a model shows: those that it carries, or those that its dataset gives."""

from pathlib import Path

from handspan import workspace
from handspan.datasets import Dataset
from handspan.datasets.averaging import dataset_references, example_references
from handspan.datasets.examples import examples_from_json
from handspan.datasets.references import ReferenceFile, References
from handspan.errors import HandspanError
from handspan.models.catalog import EXAMPLES, REFERENCES
from handspan.models.model import Model


def stored_references(folder: Path) -> References:
    """What a published model carries; for a run, what its dataset gives, if that is still there."""
    if (folder / REFERENCES).exists():
        return ReferenceFile(folder / REFERENCES)
    if (folder / EXAMPLES).exists():
        return example_references(examples_from_json((folder / EXAMPLES).read_bytes()))
    return _from_own_dataset(folder) if folder.parent == workspace.runs_folder() else {}


def shareable_references(folder: Path) -> References:
    """Averages only. Each of format 1's examples is one person's recording."""
    is_format_1 = (folder / EXAMPLES).exists() and not (folder / REFERENCES).exists()
    return _from_own_dataset(folder) if is_format_1 else stored_references(folder)


def computed_references(model: Model, dataset: Dataset) -> References:
    task = model.config.task
    if (dataset.kind == "clip") != (task.input.span == "clip"):
        raise HandspanError(f"{dataset.name} holds {dataset.kind}s, which this model does not read.")
    references = dict(dataset_references(dataset, model.labels, model.network.hands))
    # A photo of a stroke may be from any part of it, and a learner needs the shape that it starts from.
    starts = task.decoder.stroke_starts.items()
    return references | {stroke: references[start] for stroke, start in starts if start in references}


def _from_own_dataset(folder: Path) -> References:
    model = Model.load(folder)
    try:
        return computed_references(model, model.config.open_dataset())
    except HandspanError:
        return {}
