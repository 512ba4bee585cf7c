"""Training, validation and test parts. They depend on the dataset and fold alone, so every run can be paired."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from handspan.datasets.store import Sample
from handspan.errors import HandspanError

SPLITS = {
    "signer": "unseen signers",
    "random": "the same people (a random split)",
    "official": "the dataset's own split",
    "all": "no test: trained on everything",
}
# Whom a score speaks for.
TESTED_ON = {
    "unseen signers": "people that it was not trained on",
    "unknown signers": "people who may be the ones that it was trained on, since not all are named",
    "same signers": "people that it was also trained on, so it says little about a stranger",
    "same person": "the same person that it was trained on, so it says nothing about a stranger",
    "training data": "samples that it was trained on, so it says nothing about a stranger",
}
USUAL_FOLDS = 5
# Up to this many signers, each is left out in turn.
_MOST_SIGNER_FOLDS = 12


class Parts(NamedTuple):
    train: list[Sample]
    validation: list[Sample]
    test: list[Sample]


def default_split(samples: Sequence[Sample]) -> str:
    """The most demanding split that can test anything."""
    for split in ("signer", "official", "random"):
        try:
            split_dataset(samples, split)
        except HandspanError:
            continue
        return split
    return "all"


def fold_count(samples: Sequence[Sample], split: str) -> int:
    if split == "signer":
        signers = len({sample.signer for sample in samples})
        return signers if signers <= _MOST_SIGNER_FOLDS else USUAL_FOLDS
    if split == "random":  # one take of each sign always stays in training
        return min(USUAL_FOLDS, max((len(takes) for takes in _takes_by_label(samples)), default=1))
    return 1


def split_dataset(samples: Sequence[Sample], split: str, fold: int = 0, validation_share: float = 0.1) -> Parts:
    if split not in SPLITS:
        raise HandspanError(f"There is no split called {split!r}; choose one of {', '.join(SPLITS)}.")
    if len({sample.label for sample in samples}) < 2:
        raise HandspanError("Training needs at least two different signs; import or record another.")
    folds = fold_count(samples, split)
    if not 0 <= fold < folds:
        raise HandspanError(f"The {split} split of this dataset has folds 0 to {folds - 1}, not {fold}.")
    if split == "all":
        return Parts(list(samples), [], [])
    test = _test_part(samples, split, fold, folds)
    rest = without(samples, test)
    given = [sample for sample in rest if sample.part == "validation"] if split == "official" else []
    validation = given or hold_out(rest, validation_share, by_signer=split == "signer")
    train = without(rest, validation)
    learned = {sample.label for sample in train}
    if len(learned) < 2 or not any(sample.label in learned for sample in test):
        raise HandspanError(
            f"Fold {fold} of the {split} split leaves nothing to learn its signs from; "
            "have each signer show each sign, or use the random split."
        )
    return Parts(train, validation, test)


def _test_part(samples: Sequence[Sample], split: str, fold: int, folds: int) -> list[Sample]:
    if split == "signer":
        if folds < 2:
            raise HandspanError("Leaving signers out needs at least two; add another, or use the random split.")
        signers = _signer_folds(samples, folds)[fold]
        return [sample for sample in samples if sample.signer in signers]
    if split == "official":
        if not (test := [sample for sample in samples if sample.part == "test"]):
            raise HandspanError("This dataset has no test part of its own; use the signer or random split.")
        return test
    if folds < 2:
        raise HandspanError(
            "Every sign has only one take, and a take is never split; record a second, or train on everything."
        )
    # Dealt like cards across the signs, so that small classes do not all land in the first folds.
    takes = [take for takes in _takes_by_label(samples) if len(takes) > 1 for take in takes]
    return sorted((sample for take in takes[fold::folds] for sample in take), key=lambda sample: sample.id)


def hold_out(samples: Sequence[Sample], share: float, by_signer: bool) -> list[Sample]:
    """About `share` of the samples, leaving some of every sign. Whole signers, if enough remain to learn from."""
    if by_signer and len({sample.signer for sample in samples}) >= 5 and (held := _hold_out_signers(samples, share)):
        return held
    takes_of_labels = [takes for takes in _takes_by_label(samples) if len(takes) > 1]
    spare = [take for takes in takes_of_labels for take in takes[1:]]
    wanted = min(len(spare), math.ceil(share * sum(map(len, takes_of_labels))))
    return [sample for step in range(wanted) for sample in spare[step * len(spare) // wanted]]


def strangers_part(samples: Sequence[Sample], share: float) -> list[Sample]:
    """Like `hold_out`, for when the part returns to training afterwards, so that even one signer of two may go."""
    for allowed in (share, 2 * share, 0.45):
        if held := _hold_out_signers(samples, allowed):
            return held
    return hold_out(samples, share, by_signer=False)


def _hold_out_signers(samples: Sequence[Sample], share: float) -> list[Sample]:
    by_signer: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_signer[sample.signer].append(sample)
    held: list[Sample] = []
    remaining = Counter(sample.label for sample in samples)
    for signer in sorted(by_signer, key=_shuffled):
        theirs = Counter(sample.label for sample in by_signer[signer])
        fits = len(held) + theirs.total() <= 1.5 * share * len(samples)
        if fits and all(remaining[label] > count for label, count in theirs.items()):
            held += by_signer[signer]
            remaining -= theirs
        if len(held) >= share * len(samples) / 2:
            return held
    return []


def _signer_folds(samples: Sequence[Sample], folds: int) -> list[set[str]]:
    """Largest signer first, each into the fold that is smallest so far."""
    groups: list[set[str]] = [set() for _ in range(folds)]
    sizes = [0] * folds
    counts = Counter(sample.signer for sample in samples)
    for signer in sorted(counts, key=lambda signer: (-counts[signer], signer)):
        smallest = sizes.index(min(sizes))
        groups[smallest].add(signer)
        sizes[smallest] += counts[signer]
    return groups


def _takes_by_label(samples: Sequence[Sample]) -> list[list[list[Sample]]]:
    """For each label, its takes in a fixed random order. A take goes with the label of its first sample."""
    takes: dict[str, list[Sample]] = defaultdict(list)
    loose: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        if sample.take or sample.frames > 1:
            takes[f"{sample.signer}/{sample.take}" if sample.take else sample.key].append(sample)
        else:
            loose[f"{sample.signer}/{sample.label}"].append(sample)
    # Stills with no take are often a video's frames in order, so each stretch of them counts as one.
    for name, stills in loose.items():
        for index, sample in enumerate(stills):
            takes[f"{name}/stretch {index * USUAL_FOLDS // len(stills)}"].append(sample)
    by_label: dict[str, list[list[Sample]]] = defaultdict(list)
    for name in sorted(takes, key=_shuffled):
        by_label[takes[name][0].label].append(takes[name])
    return [by_label[label] for label in sorted(by_label)]


def without(samples: Sequence[Sample], others: Sequence[Sample]) -> list[Sample]:
    ids = {sample.id for sample in others}
    return [sample for sample in samples if sample.id not in ids]


def _shuffled(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()
