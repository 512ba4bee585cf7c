"""Giving a model a name of its own, which is what the demo offers to visitors."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from handspan import workspace
from handspan.datasets.examples import Example, examples_to_json
from handspan.datasets.references import References, write_references
from handspan.errors import HandspanError
from handspan.models.catalog import CARD, REFERENCES, TAUGHT, taught_examples
from handspan.models.config import CONFIG, RESULT, WEIGHTS, read_config
from handspan.models.privacy import public_dataset_name, shareable_records
from handspan.models.references import shareable_references
from handspan.scratch import scratch_folder
from handspan.storage import move_over, write_json


def free_place(name: str, parent: Path | None = None) -> Path:
    name = workspace.checked_name(name)
    target = (parent or workspace.models_folder()) / name
    if target.exists() or (parent is None and (workspace.BUNDLED_MODELS / name).exists()):
        raise HandspanError(f"There is already a model called {name}; choose another name.")
    return target


def public_name(source: Path, name: str) -> str:
    """A run's name holds its dataset's, which may be a signer's."""
    config = read_config(source)
    public = config.model_copy(update={"dataset": public_dataset_name(config.dataset)})
    is_hidden = public.dataset != Path(config.dataset).name and config.is_run_name(name)
    return public.name if is_hidden else name


def publish(
    source: Path,
    name: str,
    *,
    references: References | None = None,
    taught: Sequence[Example] | None = None,
    vocabulary: Sequence[str] | None = None,
    parent: Path | None = None,
) -> Path:
    """Copy a model to `name`. It carries `references` of its signs, by default averages from its dataset."""
    target = free_place(name, parent)
    references = shareable_references(source) if references is None else references
    taught = taught_examples(source) if taught is None else taught
    records = shareable_records(source)
    records[CONFIG]["dataset"] = public_dataset_name(read_config(source).dataset)
    if vocabulary is not None:  # some of the source's labels
        records[CONFIG]["vocabulary"] = list(vocabulary)
        references = {label: references[label] for label in (*vocabulary, *dict(taught)) if label in references}
        records.pop(RESULT, None)  # its scores are for every label
    with scratch_folder(target.parent) as scratch:
        staged = scratch / target.name
        staged.mkdir()
        shutil.copyfile(source / WEIGHTS, staged / WEIGHTS)
        for file, record in records.items():
            write_json(staged / file, record)
        if references:
            write_references(staged / REFERENCES, references)
        if taught:
            (staged / TAUGHT).write_text(examples_to_json(taught), "utf-8")
        if (source / CARD).exists():
            shutil.copyfile(source / CARD, staged / CARD)  # its terms go with it
        move_over(staged, target)
    return target
