"""How many sound takes Review flags, and how many takes of the wrong sign it catches."""

from collections import defaultdict

import numpy as np

from benchmarks.common import dataset, report
from handspan.collecting.flags import outlier_flags, shape_of, tracking_problem


def as_a_class(data, signs=30, takes=2):
    """(landmarks, sign, signer): two takes of each sign from each person, and one in twenty under another sign."""
    generator, groups = np.random.default_rng(0), defaultdict(list)
    labels = [data.labels[index] for index in generator.permutation(len(data.labels))[:signs]]
    for sample in data.samples:
        groups[sample.label, sample.signer].append(sample)
    chosen = [
        own[i] for (label, _), own in groups.items() if label in labels for i in generator.permutation(len(own))[:takes]
    ]
    for sample in chosen:
        is_wrong = generator.random() < 0.05
        label = generator.choice([other for other in labels if other != sample.label]) if is_wrong else sample.label
        yield data.landmarks(sample), str(label), sample.signer, is_wrong


def measure(name, data):
    takes = [take for take in as_a_class(data) if take[0].has_hand.any()]
    problems = [tracking_problem([landmarks], is_burst=False) for landmarks, *_ in takes]
    sound = [take for take, problem in zip(takes, problems, strict=True) if not problem]
    clips, signs, people, is_wrong = zip(*sound, strict=True)
    is_odd, is_wrong = (
        np.array(outlier_flags([shape_of([clip]) for clip in clips], signs, people)) != "",
        np.array(is_wrong),
    )
    report(
        f"flags on {name}",
        takes=len(takes),
        people=len(set(people)),
        badly_tracked=1 - len(sound) / len(takes),
        right_but_flagged=float(is_odd[~is_wrong].mean()),
        wrong=int(is_wrong.sum()),
        wrong_and_flagged=int(is_odd[is_wrong].sum()),
    )


def in_review():
    for name in ("letters", "wlasl100", "karsl6"):
        measure(name, dataset(name))
