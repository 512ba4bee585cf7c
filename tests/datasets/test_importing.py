import json
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

from handspan import HandspanError
from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.datasets.pixels import cached_crops
from handspan.landmarks.points import is_present
from tests.support.made import COMMAND, handspan
from tests.support.serving import wait_until
from tests.support.sources import found_in


def test_a_zip_of_pictures_reports_every_file_that_it_skips(real, tmp_path):
    first, second = real.photos("cortic", "A")[:2]
    with zipfile.ZipFile(tmp_path / "mine.zip", "w") as archive:
        for name, content in {
            "ann/ألف/1.jpg": first.read_bytes(),
            "ann/ألف/copy.jpg": first.read_bytes(),
            "ann/B/cut.jpg": second.read_bytes()[:3000],
            "ann/B/empty.jpg": b"",
            "../../ann/B/2.jpg": second.read_bytes(),
            "bo/b/3.jpg": real.photos("cortic", "B")[0].read_bytes(),
        }.items():
            archive.writestr(name, content)
    report = import_sources([tmp_path / "mine.zip"], "mine")
    assert {(s.label, s.signer) for s in open_dataset("mine").samples} == {("ألف", "ann"), ("B", "bo")}
    reasons = {source.rpartition("/")[2]: reason for source, reason in report.skipped}
    assert ["duplicate" in reasons["copy.jpg"], "cut short" in reasons["cut.jpg"], "empty" in reasons["empty.jpg"]] == [
        True
    ] * 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "mine.zip"]
    assert import_sources([tmp_path / "mine.zip"], "mine").already_there == 2


def test_an_archive_that_unpacks_to_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("A/1.jpg", bytes(2**26))
    with pytest.raises(HandspanError, match="times its size"):
        import_sources([tmp_path / "big.zip"], "big")


def test_a_killed_import_resumes_to_the_same_dataset(real, home):
    sources = [real.PHOTOS / "cortic" / letter for letter in "ABCDE"]
    with subprocess.Popen([*COMMAND, "import", *sources, "--name", "cut"], stderr=subprocess.DEVNULL) as process:
        wait_until(
            lambda: (
                (home / "datasets/cut/samples.jsonl").exists() and (home / "datasets/cut/samples.jsonl").stat().st_size
            )
        )
        process.kill()
    assert "has not finished" in handspan("train", "--data", "cut").stderr
    assert import_sources(sources, "cut").already_there > 0
    import_sources(sources, "whole")
    cut, whole = (home / "datasets" / name for name in ("cut", "whole"))
    assert all(
        (cut / name).read_bytes() == (whole / name).read_bytes()
        for name in ("samples.jsonl", "frames.f32", "dataset.json")
    )


def test_karsl_videos_and_frames(real, clips, karsl_copy, tmp_path):
    assert (len(clips), clips.signers, clips.trackers) == (18, ["01", "02"], ["openvino"])
    assert "جهاز تنفسي" in clips.labels
    assert {sample.part for sample in clips.samples} == {"train", "test"}
    assert "Respiratory device" in {entry.label for entry in found_in(karsl_copy / "01", language="english")}
    shutil.copytree(real.FORMATS / "karsl-frames", tmp_path / "frames")
    import_sources([tmp_path / "frames"], "frames")
    dataset = open_dataset("frames")
    (sample,) = dataset.samples
    assert (sample.signer, sample.label, sample.frames) == ("03", "0077", len(list(tmp_path.glob("frames/**/*.jpg"))))
    crops = cached_crops(dataset, sample)
    (tmp_path / "frames").rename(tmp_path / "moved")
    assert crops.shape == (16, 112, 112, 3)
    assert np.array_equal(cached_crops(dataset, sample), crops)


def test_wlasl_spans_count_from_one_and_copies_may_be_cut_already(real, tmp_path):
    clip = real.WLASL / "videos" / "accident" / "00624.mp4"
    instances = []
    for name, start, end in (("1", 1, -1), ("2", 31, 70), ("3", 2150, 2249), ("4", 80, 188)):
        shutil.copy(clip, tmp_path / f"{name}.mp4")
        instances.append({"video_id": name, "frame_start": start, "frame_end": end, "signer_id": 5, "split": "val"})
    (tmp_path / "index.json").write_text(json.dumps([{"gloss": "accident", "instances": instances}]))
    import_sources([tmp_path / "index.json"], "wlasl")
    assert [(s.frames, s.part) for s in open_dataset("wlasl").samples] == [
        (109, "validation"),
        (40, "validation"),
        (109, "validation"),
        (109, "validation"),
    ]


def test_parquet_and_pose_files(real, tmp_path):
    shutil.copy(real.FORMATS / "google-islr" / "1000035562.parquet", tmp_path)
    (tmp_path / "train.csv").write_text(
        "path,participant_id,sequence_id,sign\ntrain_landmark_files/26734/1000035562.parquet,26734,1000035562,blow\n"
    )
    import_sources([tmp_path / "train.csv", real.FORMATS / "pose"], "tracked")
    dataset = open_dataset("tracked")
    assert [(s.label, s.signer, s.frames) for s in dataset.samples] == [
        ("blow", "26734", 23),
        ("pose", "", 5),
        ("pose", "", 170),
    ]
    parquet, _, pose = map(dataset.landmarks, dataset.samples)
    assert [is_present(group).sum() for group in (parquet.left_hand, parquet.right_hand, parquet.face)] == [0, 11, 23]
    assert pose.pose[10, 11, :2] == pytest.approx([875.97 / 1250, 645.37 / 1250], abs=1e-4)
    assert dataset.trackers == ["external"]
