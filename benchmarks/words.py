"""How well words are read by models that never saw the signer."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import dataset, never_seeing, report, stopwatch, trained
from handspan import Recognizer
from handspan.datasets import fold_count
from handspan.models.inputs import sample_input
from handspan.models.model import Model
from tests.support import recordings

TABLE = [
    ("motion", "wlasl100", "signer", {}),
    ("bilstm", "wlasl100", "signer", {}),
    ("motion", "karsl6", "signer", {}),
    ("bilstm", "karsl6", "signer", {}),
    ("c3d-small", "karsl6", "signer", {}),
    ("c3d-small", "karsl6", "official", {}),
]


def _milliseconds_a_sign(folder, data):
    import torch

    model = Model.load(folder)
    inputs = [torch.from_numpy(sample_input(model.network, data, data.samples[0])[None])]
    model.score(inputs)
    with stopwatch() as seconds:
        for _ in range(5):
            model.score(inputs)
    return 200 * seconds[0]


def table():
    for name, data_name, split, changes in TABLE:
        data = dataset(data_name)
        runs = [trained(name, data, split, fold, **changes) for fold in range(fold_count(data.samples, split))]
        means = {
            figure: np.mean([run.test[figure] for run in runs])
            for figure in ("accuracy", "top5", "declined", "calibration_error")
        }
        costs = {
            "parameters": runs[0].result["parameters"],
            "seconds": np.mean([run.result["seconds"] for run in runs]),
        }
        report(
            f"{name}, {data_name}, {split}",
            **means,
            folds=[run.test["accuracy"] for run in runs],
            **costs,
            ms=_milliseconds_a_sign(runs[0].folder, data),
        )


def joined():
    for signer in ("11", "4"):
        _joined(signer)


def _joined(signer):
    reader, clips = (
        Recognizer(never_seeing(signer, "motion", dataset("wlasl100")).folder),
        recordings.clips_of_signer(signer, 20),
    )
    frames, spans = recordings.joined(clips)
    with tempfile.TemporaryDirectory() as folder:
        segments = reader.recognize(recordings.write_video(Path(folder, "joined.mp4"), frames)).segments
    inside = [[s.label for s in segments if start - 0.05 <= s.start and s.end <= end + 0.05] for start, end in spans]
    report(
        f"20 clips of signer {signer}, joined",
        segments=len(segments),
        clips_with_one_segment=sum(len(labels) == 1 for labels in inside),
        segments_across_clips=len(segments) - sum(map(len, inside)),
        top1=np.mean([labels == [word] for labels, (word, _) in zip(inside, clips, strict=True)]),
        top1_separately=np.mean([reader.recognize(file).text == word for word, file in clips]),
    )
