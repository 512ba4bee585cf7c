import json
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

from handspan import HandspanError
from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.layouts import Hints, read_source
from handspan.datasets.pixels import cached_crops
from handspan.landmarks.points import is_present
from tests.support.made import COMMAND, handspan
from tests.support.serving import wait_until


def layout(folder, files, **contents):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(contents.get(name.replace(".", "_"), "x"), "utf-8")
    found = list(read_source(folder, Hints()))
    return [(e.label, e.signer, e.part) for e in found if isinstance(e, Entry)], [
        e.reason for e in found if not isinstance(e, Entry)
    ]


@pytest.mark.parametrize(
    ("files", "expected", "skipped"),
    [
        (
            ["A/1.JPG", "ب/1.heic", "A/Thumbs.db", "__MACOSX/A/._1.jpg", ".DS_Store"],
            [("A", "src", ""), ("ب", "src", "")],
            0,
        ),
        (["ann/A/1.png", "bo/A/1.png", "cover.png", "notes.pdf"], [("A", "ann", ""), ("A", "bo", "")], 2),
        (["Train/A/1.png", "val/A/1.png", "test/1.png"], [("A", "src", "train"), ("A", "src", "validation")], 1),
        (["test/1.mp4", "train/1.mp4"], [("test", "src", ""), ("train", "src", "")], 0),
        (["all/024_001_001.mp4", "all/030_002_005.mp4"], [("024", "001", ""), ("030", "002", "")], 0),
        (["02/02/train/0071-0170/0071/03_02_0071_(1_2)_c.mp4"], [("0071", "02", "train")], 0),
    ],
)
def test_folder_layouts_are_recognised(tmp_path, files, expected, skipped):
    entries, reasons = layout(tmp_path / "src", files)
    assert (entries, len(reasons)) == (expected, skipped)


@pytest.mark.parametrize(
    "index",
    [
        "file_name,label,signer,split\nv/a.mp4,NA,7,train\nv/b.mp4,001,8,test\nv/gone.mp4,x,8,test\n",
        "\ufeffOur clips\r\n\r\nGloss;Participant ID;Subset;Video Path\r\n"
        "NA;7;Train;v\\A.MP4\r\n;;;\r\n001;8;TEST;C:\\old\\v\\b.mp4\r\nx;8;test;gone\r\n",
    ],
)
def test_a_metadata_table_names_the_clips(tmp_path, index):
    entries, reasons = layout(tmp_path, ["metadata.csv", "v/a.mp4", "v/b.mp4", "v/extra.mp4"], metadata_csv=index)
    assert entries == [("NA", "7", "train"), ("001", "8", "test")]
    assert ["listed but not there" in reasons[0], "not listed" in reasons[1]] == [True, True]


@pytest.mark.parametrize("index", ["which,what\nv/a.mp4,hi\n", "file,label\nelsewhere.mp4,hi\n"])
def test_unusable_metadata_never_falls_back_to_folder_names(tmp_path, index):
    try:
        entries, _ = layout(tmp_path, ["metadata.csv", "v/a.mp4"], metadata_csv=index)
    except HandspanError as error:
        assert "needs a header" in str(error)
    else:
        assert entries == []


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
    assert {(s.label, s.signer) for s in open_dataset("mine").samples} == {("ألف", "ann"), ("b", "bo")}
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
    assert "Respiratory device" in {entry.label for entry in read_source(karsl_copy / "01", Hints("english"))}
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
    for name, start, end in (("1", 1, -1), ("2", 31, 70), ("3", 2150, 2249)):
        shutil.copy(clip, tmp_path / f"{name}.mp4")
        instances.append({"video_id": name, "frame_start": start, "frame_end": end, "signer_id": 5, "split": "val"})
    (tmp_path / "index.json").write_text(json.dumps([{"gloss": "accident", "instances": instances}]))
    import_sources([tmp_path / "index.json"], "wlasl")
    assert [(s.frames, s.part) for s in open_dataset("wlasl").samples] == [
        (109, "validation"),
        (40, "validation"),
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
