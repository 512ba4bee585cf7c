"""What models make of things that are none of their signs."""

import random
from pathlib import Path

import numpy as np

from benchmarks.common import dataset, report, trained, without_signs
from handspan import Recognizer
from handspan.datasets import split_dataset
from handspan.media import read_video
from tests.support import recordings
from tests.support.made import scratching

# Settings were chosen on the other three.
_UNTOUCHED_FOLDS = (3, 4)
_WITHHELD_WORDS = 20


def _report(what, answers, **figures):
    """`answers` are readings or guesses."""
    confidence = np.array([answer.confidence for answer in answers])
    shares = {f"over_{level}": np.mean(confidence > level / 100) for level in (50, 80)}
    report(what, count=len(answers), declined=np.mean([a.label is None for a in answers]), **shares, **figures)


def _guesses(reader, data, samples):
    def frames(sample):
        return read_video(Path(sample.media["root"], sample.media["inside"][0]))

    return [reader.classifier.read(data.landmarks(sample), frames(sample)) for sample in samples]


def hands():
    """Settings were chosen on the tuning part. The test part is by other people."""
    for model in ("asl-letters", "mlp-batchnorm-one"):
        reader = Recognizer(model)
        for part in ("tuning", "test"):
            read = [(shape, reader.recognize(photo)) for shape, photo in recordings.non_letters(part)]
            found = [reading for _, reading in read if reading.top]
            named = [f"{shape} as {reading.label}" for shape, reading in read if reading.label]
            _report(f"{model}, non-letters, {part}", found, no_hand=len(read) - len(found), named=named[:12])


def withheld_words():
    """Words of the same language, by signers who were also left out."""
    data, known, unknown, right = dataset("wlasl100"), [], [], []
    for fold in _UNTOUCHED_FOLDS:
        withheld = random.Random(fold).sample(data.labels, _WITHHELD_WORDS)
        rest = without_signs(data, withheld)
        reader, test = (
            Recognizer(trained("motion", rest, "signer", fold).folder),
            split_dataset(rest.samples, "signer", fold).test,
        )
        strangers = {sample.signer for sample in test}
        unknown += _guesses(reader, data, [s for s in data.samples if s.label in withheld and s.signer in strangers])
        known += _guesses(reader, data, test)
        right += [guess.label == sample.label for guess, sample in zip(known[-len(test) :], test, strict=True)]
    _report("words withheld from training", unknown)
    _report("the other words", known, accuracy=np.mean(right))


def other_languages():
    karsl, wlasl = dataset("karsl6"), dataset("wlasl100")
    _report("karsl6 shown to asl-words", _guesses(Recognizer("asl-words"), karsl, karsl.samples))
    for name in ("motion", "bilstm", "c3d-small"):
        readers = [Recognizer(trained(name, karsl, "signer", fold).folder) for fold in range(3)]
        guesses = [g for fold, reader in enumerate(readers) for g in _guesses(reader, wlasl, wlasl.samples[fold::9])]
        _report(f"wlasl100 shown to {name} trained on karsl6", guesses)


def scratches():
    """Made up: a stranger's real hand, moved to the nose and rubbed there."""
    data, readings = dataset("wlasl100"), []
    for fold in _UNTOUCHED_FOLDS:
        reader = Recognizer(trained("motion", data, "signer", fold).folder)
        clips = (scratching(data.landmarks(s), s.id) for s in split_dataset(data.samples, "signer", fold).test)
        readings += [recordings.played(reader, clip) for clip in clips if clip]
    _report("scratches of the nose", readings)
