"""A collection's takes, with their flags, and the part of its dataset that is to be trained on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from handspan.collecting.collection import Collection
from handspan.collecting.contributors import is_contributed
from handspan.collecting.flags import Shape, outlier_flags, shape_of, tracking_problem
from handspan.datasets import Dataset, Sample
from handspan.labels import Spellings

# Of the dataset reviewed last, by each take's sample keys: a class adds takes while its owner looks on.
_measured: dict[Path, dict[tuple[str, ...], tuple[str, Shape | None]]] = {}


@dataclass(frozen=True)
class Reviewed:
    name: str
    sign: str
    signer: str
    samples: list[Sample]
    flag: str
    is_accepted: bool  # it has no flag, or the owner has overruled that


def review(collection: Collection, dataset: Dataset) -> list[Reviewed]:
    """The takes of the signs on the list."""
    listed, signs = Spellings(collection.signs), set(collection.signs)
    takes: dict[tuple[str, str, str], list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        if (sign := listed(sample.label)) in signs:
            takes[sample.take or sample.key, sign, sample.signer].append(sample)
    known, now = _measured.get(dataset.folder, {}), {}
    for samples in takes.values():
        keys = tuple(sample.key for sample in samples)
        now[keys] = known.get(keys) or _measure(dataset, samples)
    _measured.clear()
    _measured[dataset.folder] = now
    measures = {take: now[tuple(sample.key for sample in samples)] for take, samples in takes.items()}
    sound = {take: shape for take, (_, shape) in measures.items() if shape}
    outliers = outlier_flags(list(sound.values()), [sign for _, sign, _ in sound], [signer for *_, signer in sound])
    flags = {take: problem for take, (problem, _) in measures.items()} | dict(zip(sound, outliers, strict=True))
    accepted = set(collection.accepted)
    return [Reviewed(*take, takes[take], flag, not flag or take[0] in accepted) for take, flag in flags.items()]


def _measure(dataset: Dataset, samples: Sequence[Sample]) -> tuple[str, Shape | None]:
    spread = samples[:: max(1, len(samples) // 6)]  # a take from elsewhere may be hundreds of stills
    if not (seen := [landmarks for landmarks in map(dataset.landmarks, spread) if landmarks.has_hand.any()]):
        return "No hand was seen.", None
    problem = tracking_problem(seen, is_burst=is_contributed(samples[0]))
    return problem, None if problem else shape_of(seen)


def accepted_part(dataset: Dataset, takes: Sequence[Reviewed]) -> Dataset:
    """A version without the rest, which changes nothing in the dataset itself."""
    wanted = {sample.id for take in takes if take.is_accepted for sample in take.samples}
    if not (others := sorted(dataset.by_id.keys() - wanted)):
        return dataset
    edits = [*dataset.version["edits"], {"ids": others, "label": None}]
    return Dataset(dataset.folder, dataset.version | {"edits": edits})
