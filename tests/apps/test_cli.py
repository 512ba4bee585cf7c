import sys

import pytest

from handspan_apps import cli
from handspan_apps.api import schemas
from tests.support.made import handspan, json_lines, small_dataset


def test_a_bad_file_among_good_ones_gets_one_error(real, tmp_path):
    photo, video = real.photos("rahman", "L")[0], real.VIDEOS / "held-v.mp4"
    bad = {
        "empty.jpg": b"",
        "cut.jpg": photo.read_bytes()[:2000],
        "cut.mp4": video.read_bytes()[:400_000],
        "text.png": b"hello",
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    files = [photo, *(tmp_path / name for name in bad), tmp_path / "gone.mp4", tmp_path, video]
    first, *failed, last = lines = json_lines("recognize", *files, status=1)
    assert [line["file"] for line in lines] == [*map(str, files)]
    assert {frozenset(line) for line in lines} == {frozenset(schemas.Reading.model_fields)}
    assert (first["text"], first["label"], len(first["top"]), first["error"]) == ("L", "L", 5, None)
    assert (last["text"], [*last["segments"][0]]) == ("V", ["label", "start", "end", "confidence"])
    cut = failed.pop(2)  # a video that ends early is read as far as it goes
    assert (cut["error"], "ends early" in " ".join(cut["remarks"])) == (None, True)
    for line, cause in zip(failed, ["empty", "cut short", "not a picture", "no such file", "folder"], strict=True):
        assert (cause in line["error"], line["label"], line["text"]) == (True, None, "")


def test_subtitles(real):
    assert handspan("recognize", real.VIDEOS / "held-a.mp4", "--subtitles", "vtt").stdout.endswith("\nA\n")


def test_from_pictures_to_a_named_model(real):
    sources = [real.PHOTOS / "cortic" / letter for letter in "LY"]
    (imported,) = json_lines("import", *sources, "--name", "دروس")
    assert (list(imported["labels"]), imported["skipped"]) == (["L", "Y"], [])
    (trained,) = json_lines("train", "--data", "دروس", "--epochs", 5, "--name", "mine")
    assert (trained["preset"], trained["split"], trained["accuracy"]) == ("handshape", "random", 1)
    (scored,) = json_lines("evaluate", trained["run"], "--data", "asl-photos")
    assert {
        "accuracy",
        "mse",
        "loss",
        "macro_f1",
        "top5",
        "per_class",
        "per_signer",
        "confusion",
        "split",
    } <= scored.keys()
    assert {("dataset", "دروس"), ("model", "mine"), ("run", trained["run"])} <= {
        (row["type"], row["name"]) for row in json_lines("list")
    }
    assert json_lines("recognize", real.photos("rahman", "Y")[0], "--model", "mine")[0]["label"] == "Y"


def test_a_study_prints_one_line_for_each_variant():
    small_dataset()
    rows = json_lines("study", "letters", "--data", "small", "--epochs", 2, "--seeds", 1, "--folds", 2)
    assert [row["runs"] for row in rows] == [2] * 9
    assert all(row[figure] > 0 for row in rows for figure in ("mse", "loss", "seconds", "parameters"))
    assert len({claim["claim"] for row in rows for claim in row["claims"]}) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nothing", "no preset called"),
        ("train bilstm", "reads clips"),
        ("train --device cuda:99", "no cuda:99 device"),
        ("recognize a.jpg --model nothing", "no model called"),
        ("recognize a.jpg --tracker nothing", "is not one of 'openvino', 'mediapipe'"),
        ("import nowhere --name x", "does not exist"),
        ("study nothing", "neither a TOML file"),
        ("unpack nothing.zip", "no such file"),
    ],
)
def test_a_mistake_is_one_sentence(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["handspan", *arguments.split()])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    printed, status = capsys.readouterr(), ended.value.code
    said = printed.err if isinstance(status, int) else f"{printed.err}{status}\n"
    assert (bool(status), printed.out, said.count("\n"), message in said) == (True, "", 1, True), said
