"""Google's fingerspelling layout, and how clips that lack most points are stored."""

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.datasets.importing.formats import google
from tests.support.made import hand
from tests.support.sources import write

HAND = hand("L") / np.abs(hand("L")).max()


def sequences(folder, index, ids, frames, unit=1):
    """The hand moves right with each frame's number, and is missing in frame 1."""
    columns = {
        "sequence_id": ids,
        "frame": frames,
        "x_pose_0": [0.5 * unit] * len(ids),
        "y_pose_0": [0.2 * unit] * len(ids),
    }
    for point, (x, y) in enumerate(HAND):
        columns[f"x_right_hand_{point}"] = [None if frame == 1 else unit * (x + frame / 100) for frame in frames]
        columns[f"y_right_hand_{point}"] = [None if frame == 1 else unit * y for frame in frames]
    pyarrow.parquet.write_table(pyarrow.table(columns), write(folder, {"train.csv": index}) / "1.parquet")
    return [folder]


@pytest.mark.parametrize(("unit", "aspect", "expected"), [(1, None, 9 / 16), (1, 0.75, 0.75), (1000, 0.75, 1)])
def test_sequences_are_read_across_batches_and_in_any_order(tmp_path, monkeypatch, unit, aspect, expected):
    monkeypatch.setattr(google, "_BATCH_FRAMES", 2)
    index = (
        "path,sequence_id,participant_id,phrase\n1.parquet,1,9,7.0\n1.parquet,2,9,7\n1.parquet,3,9,x\n2.parquet,4,9,y"
    )
    source = sequences(tmp_path / "in", index, [1, 2, 1, 8, 2, 1], [3, 0, 0, 0, 2, 1], unit)
    report = import_sources(source, "spelled", aspect=aspect)
    assert ["not there" in report.skipped[0].reason, "not in its file" in report.skipped[1].reason] == [True, True]
    dataset = open_dataset("spelled")
    assert [(s.spelling, s.signer, s.source[-10:]) for s in dataset.samples] == [
        ("7", "9", "sequence 2"),
        ("7.0", "9", "sequence 1"),
    ]
    clip = dataset.landmarks(dataset.samples[1])
    assert (clip.points.shape, clip.has_hand.tolist()) == ((3, 203, 4), [True, False, True])
    assert np.allclose(clip.times * 30, [0, 1, 3])
    assert np.allclose(clip.right_hand[2, :, :2], (HAND + np.array([0.03, 0])) * [expected, 1], atol=1e-6)
    assert np.allclose(clip.pose[:, 0], [0.5 * expected, 0.2, 0, 1])
    assert np.isnan(clip.points[:, 43:]).all()


def test_words_that_share_a_clip_keep_it_and_take_little_disk(tmp_path):
    index = "path,sequence_id,sign,split,variation_id\n1.parquet,5,tall,test,0\n1.parquet,6,high,train,1\n"
    source = sequences(tmp_path / "in", index, [5] * 60 + [6] * 60, [*range(60)] * 2)
    assert "same content" in import_sources(source, "words").notes[-1]
    dataset = open_dataset("words")
    tall, high = dataset.samples
    assert [(s.label, s.part, s.variant, s.is_spelled) for s in (tall, high)] == [
        ("tall", "test", "0", False),
        ("high", "train", "1", False),
    ]
    assert tall.take == high.take
    assert np.array_equal(dataset.landmarks(tall).points, dataset.landmarks(high).points, equal_nan=True)
    assert (dataset.folder / "frames.f32").stat().st_size < 120 * 203 * 16 / 8
    assert import_sources(source, "words").already_there == 2


def test_the_real_layout(real):
    import_sources([real.FORMATS / "google-fingerspelling"], "real")
    (sample,) = open_dataset("real").samples
    assert (sample.spelling, sample.signer, sample.frames) == ("HTTPS://WWW.XN--PEAROL-XWA.ORG", "188", 294)
