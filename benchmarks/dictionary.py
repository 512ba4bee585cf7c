"""The 2,000-sign dictionary: how well it reads strangers, declines with a list, and learns signs that it never saw.

`official` and `signers` take a number of epochs, as in `dictionary.signers=20`, for a shorter recipe.
"""

import random
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import dataset, report, stopwatch, trained, workspace_at
from handspan.datasets import DatasetWriter, fold_count, open_dataset, split_dataset
from handspan.datasets.examples import Example
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import hands_by_prominence
from handspan.models.catalog import find_model
from handspan.models.inputs import Inputs
from handspan.models.model import Model, run_network
from handspan.recognition.classifier import Classifier

_DRAWS = 10


def _run(split, fold, epochs):
    return trained("dictionary", dataset("wlasl2000"), split, fold, **{"epochs": int(epochs)} if epochs else {})


def _outputs(model, data, samples):
    return run_network(model.network, Inputs(model.network, data, samples, model.device).in_batches())


def _answers(model, outputs, samples):
    """A row of figures for each sample."""
    scores, rows = model.judge(outputs), []
    best = scores.logits.topk(5).indices.tolist()
    for sample, five, p, is_known in zip(samples, best, scores.probabilities.amax(1), scores.is_known, strict=True):
        words, sign = [model.labels[i] for i in five], (sample.label, *model.choice.same_sign.get(sample.label, ()))
        rows.append(
            {
                "top1": words[0] == sample.label,
                "top5": sample.label in words,
                "right_sign": words[0] in sign,
                "declined": not is_known,
                "over_50": bool(is_known and p > 0.5),
                "wrong_over_50": bool(is_known and p > 0.5 and words[0] not in sign),
            }
        )
    return rows


def _report(what, rows, **figures):
    report(what, count=len(rows), **{name: np.mean([row[name] for row in rows]) for name in rows[0]}, **figures)


def official(epochs=""):
    data, run = dataset("wlasl2000"), _run("official", 0, epochs)
    model, test = Model.load(run.folder), split_dataset(data.samples, "official").test
    rows = _answers(model, _outputs(model, data, test), test)
    _report("official test part", rows, seconds=run.result["seconds"], device=run.result["device"])
    # A twin is the very same recording, filed under another word.
    trained_takes = {sample.take for sample in data.samples if sample.take and sample.part != "test"}
    for what, has_twin in (("with a twin in training", True), ("with none", False)):
        _report(what, [row for row, s in zip(rows, test, strict=True) if (s.take in trained_takes) == has_twin])


def fold_answers(model, fold):
    """Of the signers that this fold leaves out: their stored landmarks, and their videos through our tracker."""
    data, videos = dataset("wlasl2000"), dataset("wlasl100")
    test = split_dataset(data.samples, "signer", fold).test
    known = {sample.signer for sample in data.samples} - {sample.signer for sample in test}
    own = [s for s in videos.samples if s.signer not in known and s.signer in data.signers]
    hundred, stored, tracked = (
        model.limited_to(videos.labels),
        _outputs(model, data, test),
        _outputs(model, videos, own),
    )
    listed = list(zip(_answers(hundred, stored, test), test, strict=True))
    synonyms = {other for word in videos.labels for other in (word, *model.choice.same_sign.get(word, ()))}
    return {
        "2,000 signs": _answers(model, stored, test),
        "wlasl100 videos, among 2,000": _answers(model, tracked, own),
        "wlasl100 videos, among 100": _answers(hundred, tracked, own),
        "words outside the 100": [row for row, s in listed if s.label not in videos.label_counts],
        "those that share no sign with one inside": [row for row, s in listed if s.label not in synonyms],
    }


def signers(epochs=""):
    runs = [_run("signer", fold, epochs) for fold in range(fold_count(dataset("wlasl2000").samples, "signer"))]
    folds = [fold_answers(Model.load(run.folder), fold) for fold, run in enumerate(runs)]
    for what in folds[0]:
        by_fold = {
            f"{name}_by_fold": [round(np.mean([row[name] for row in fold[what]]), 3) for fold in folds]
            for name in ("top1", "declined", "over_50")
        }
        _report(f"signers left out: {what}", [row for fold in folds for row in fold[what]], **by_fold)


def _taught(model, data, lessons, tests):
    """The share that the model then writes correctly, and that is nearest to the right example."""
    learner = Classifier(model, [Example(sample.label, data.landmarks(sample)) for sample in lessons])
    guesses = [learner.read(data.landmarks(sample)) for sample in tests]
    examples = np.stack([learner.read(data.landmarks(sample)).descriptor[0] for sample in lessons])
    nearest = [lessons[(examples @ guess.descriptor[0]).argmax()].label for guess in guesses]
    truth = np.array([sample.label for sample in tests])
    return np.mean(truth == [guess.label for guess in guesses]), np.mean(truth == nearest)


def teaching(names="asl-words,asl-dictionary"):
    six, seventy = dataset("karsl6"), dataset("karsl70")
    for name in names.split(","):
        model, scores = Model.load(find_model(name)), []
        for signer in six.signers:
            own = [[s for s in six.samples if (s.signer, s.label) == (signer, label)] for label in six.labels]
            others = [sample for sample in six.samples if sample.signer != signer]
            for draw in map(random.Random, range(_DRAWS)):
                scores.append(_taught(model, six, [*map(draw.choice, own)], draw.sample(others, 40)))
        report(
            f"{name}, karsl6 from another signer", **dict(zip(("written", "nearest"), np.mean(scores, 0), strict=True))
        )
        first, second = zip(*([s for s in seventy.samples if s.label == word] for word in seventy.labels), strict=True)
        scores = [_taught(model, seventy, first, second), _taught(model, seventy, second, first)]
        report(
            f"{name}, karsl70 from the other clip", **dict(zip(("written", "nearest"), np.mean(scores, 0), strict=True))
        )


def fine_tuning(init="asl-dictionary"):
    for freeze in (False, True):
        runs = [trained("transfer", dataset("karsl6"), "signer", fold, init=init, freeze=freeze) for fold in range(3)]
        report(
            f"karsl6, each signer left out, {'frozen' if freeze else 'fine-tuned'}",
            **{name: np.mean([run.test[name] for run in runs]) for name in ("top1", "accuracy", "declined")},
            folds=[run.test["top1"] for run in runs],
            seconds=np.mean([run.result["seconds"] for run in runs]),
        )


def scoring():
    """From a sign's landmarks to its guesses."""
    videos = dataset("wlasl100")
    clips = [videos.landmarks(sample) for sample in videos.samples[::8]]
    for name in ("asl-dictionary", "asl-words"):
        classifier = Classifier(Model.load(find_model(name)))
        classifier.read(clips[0])
        with stopwatch(time.process_time) as seconds:
            for clip in clips:
                classifier.read(clip).best()
        report(f"{name}, scoring a sign", cpu_ms=1000 * seconds[0] / len(clips))


def many_handshapes(classes="2000"):
    """One epoch of `handshape`, with its rehearsal and test, on made-up classes of five real hands each."""
    photos, noise = open_dataset(), torch.Generator().manual_seed(0)
    with tempfile.TemporaryDirectory() as home, workspace_at(Path(home)):
        with DatasetWriter("many", "still") as writer:
            for label in range(int(classes)):
                hand = hands_by_prominence(photos.landmarks(photos.samples[label % len(photos)]).points[0])[0, :, :2]
                for signer, slip in enumerate(0.003 * torch.randn(5, 21, 2, generator=noise).numpy()):
                    key = f"{5 * label + signer:08x}"
                    writer.add(Landmarks.from_hand(hand + slip), f"sign {label}", key, "external", f"p{signer}")
        with stopwatch(time.process_time) as seconds:
            run = trained("handshape", open_dataset("many"), epochs=1)
    report(f"handshape, {classes} classes", epoch_seconds=run.history["seconds"][-1], whole_run_seconds=seconds[0])
