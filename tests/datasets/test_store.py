import numpy as np
import pytest

from handspan import HandspanError
from handspan.datasets import DatasetWriter, open_dataset
from handspan.datasets.pixels import cached_crops
from handspan.datasets.recording import Take, TakePlan, record_file
from handspan.landmarks import Landmarks
from tests.support.made import hand, make_dataset, small_dataset


def test_a_torn_write_costs_only_its_own_sample():
    folder = make_dataset("torn", [("A", "p", hand("A"))]).folder
    for name, leftover in (("frames.f32", b"\1" * 100), ("samples.jsonl", b'{"label":"B","ke')):
        (folder / name).write_bytes((folder / name).read_bytes() + leftover)
    assert len(open_dataset("torn")) == 1
    dataset = make_dataset("torn", [("L", "p", hand("L"))])
    assert dataset.labels == ["A", "L"]
    assert np.array_equal(dataset.landmarks(dataset.samples[1]).right_hand[0, :, :2], hand("L"))


@pytest.mark.parametrize("name", ["../up", "a/b", "", ".hidden", "x" * 300, "asl-photos"])
def test_a_name_cannot_leave_the_workspace_or_change_bundled_data(name):
    with pytest.raises(HandspanError):
        DatasetWriter(name, "still")


def test_a_newer_format_is_refused_by_name():
    (small_dataset().folder / "dataset.json").write_text('{"format": 3}')
    with pytest.raises(HandspanError, match="newer Handspan"):
        open_dataset("small")


def test_a_take_skips_its_countdown_and_frames_without_a_hand():
    take = Take(TakePlan("own", "still", "سلام", "me", countdown=1, seconds=1))
    for frame in range(9):
        points = Landmarks.from_hand(hand("B" if frame < 4 else "L")).points[0]
        take.feed(points * np.nan if frame == 5 else points, np.zeros((2, 2, 3), np.uint8), frame / 4)
    assert take.is_over
    assert take.save() == 3
    dataset = open_dataset("own")
    assert len({(sample.label, sample.take) for sample in dataset.samples}) == 1
    assert np.array_equal(dataset.landmarks(dataset.samples[0]).right_hand[0, :, :2], hand("L"))


@pytest.mark.parametrize("keeps_frames", [False, True])
def test_a_recorded_clip_keeps_pixels_only_when_asked(real, keeps_frames):
    assert (
        record_file(real.clips_of_signer("36", 1)[0][1], TakePlan("own", "clip", "word", keeps_frames=keeps_frames))
        == 1
    )
    dataset = open_dataset("own")
    assert (dataset.folder / "pixels").exists() == keeps_frames
    if keeps_frames:
        assert cached_crops(dataset, dataset.samples[0]).std() > 10
    else:
        with pytest.raises(HandspanError, match="not at hand"):
            cached_crops(dataset, dataset.samples[0])
