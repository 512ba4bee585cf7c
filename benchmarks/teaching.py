"""Learning a sign from five examples."""

import random
import re

import numpy as np

from benchmarks.common import dataset, never_seeing, report, stopwatch, without_signs
from benchmarks.letters import STATIC
from handspan import Recognizer
from handspan.landmarks.activity import hands_by_prominence
from handspan.landmarks.points import Landmarks
from tests.support.recordings import non_letters

_DRAWS = 5


def _taught_and_tested(reader, data, lessons, tests, strays):
    """After the lessons: whether each test sample is read correctly, the share of `strays` that are taken for a taught
    sign with over 50% confidence, and the longest that a lesson took."""
    learner, slowest = reader.fork(), 0
    for label in dict.fromkeys(sample.label for sample in lessons):
        signs = [_as_shown(data, sample) for sample in lessons if sample.label == label]
        with stopwatch() as seconds:
            learner.teach(label, signs)
            learner.classifier.read(signs[0])
        slowest = max(slowest, seconds[0])
    right = np.array([learner.classifier.read(_as_shown(data, s)).label == s.label for s in tests])
    guesses = [learner.classifier.read(stray) for stray in strays]
    return right, np.mean([guess.is_taught and guess.confidence > 0.5 for guess in guesses]), slowest


def _as_shown(data, sample):
    landmarks = data.landmarks(sample)
    return landmarks if data.kind == "clip" else Landmarks.from_hand(hands_by_prominence(landmarks.points[0])[0, :, :3])


def letters(sources=("lee", "aslnow"), seeds=(1, 2)):
    data, finder = dataset("letters"), Recognizer()
    readings = [finder.recognize(photo) for _, photo in non_letters("test")]
    strays = [Landmarks.from_hand(hands_by_prominence(r.points)[0, :, :3]) for r in readings if r.top]
    for seed in seeds:
        withheld = sorted(random.Random(seed).sample(STATIC, 6))
        for source in sources:
            reader = Recognizer(never_seeing(source, "asl-letters", without_signs(data, withheld), streams=1).folder)
            own = [sample for sample in data.samples if sample.signer == source and sample.label in STATIC]
            declined = np.mean(
                [not reader.classifier.read(_as_shown(data, s)).is_known for s in own if s.label in withheld]
            )
            scores = []
            for draw in map(random.Random, range(_DRAWS)):
                lessons = [s for label in withheld for s in draw.sample([s for s in own if s.label == label], 5)]
                tests = [sample for sample in own if sample not in lessons]
                right, misled, slowest = _taught_and_tested(reader, data, lessons, tests, strays)
                is_new = np.array([sample.label in withheld for sample in tests])
                scores.append([right[is_new].mean(), right[~is_new].mean(), misled, slowest])
            figures = dict(
                zip(("taught", "built_in", "non_letters_as_taught", "seconds"), np.mean(scores, 0), strict=True)
            )
            report(f"withheld {''.join(withheld)}, {source}", declined_before=declined, **figures)


def words():
    data, reader = dataset("karsl6"), Recognizer("asl-words")
    others = dataset("karsl70")
    strays = [others.landmarks(sample) for sample in others.samples]
    scores = []
    for signer in data.signers:
        by_day = {}
        for sample in (sample for sample in data.samples if sample.signer == signer):
            day = re.search(r"\((\d+_\d+_\d+)", sample.source)[1]
            by_day.setdefault(sample.label, {}).setdefault(day, []).append(sample)
        for first in (0, -1):
            days = [sorted(takes.values(), key=len)[-2:] for takes in by_day.values()]
            lessons = [sample for pair in days for sample in random.Random(0).sample(pair[first], 5)]
            tests = [sample for pair in days for sample in pair[-1 - first]]
            right, misled, slowest = _taught_and_tested(reader, data, lessons, tests, strays)
            scores.append([right.mean(), misled])
            report(f"karsl6 taught, signer {signer}", accuracy=right.mean(), seconds=slowest)
    report("karsl6 taught, mean", **dict(zip(("accuracy", "other_signs_as_taught"), np.mean(scores, 0), strict=True)))
