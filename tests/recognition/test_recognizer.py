import shutil

import cv2
import numpy as np
import pytest

from handspan import HandspanError, Recognizer
from handspan.datasets import open_dataset, split_dataset
from handspan.datasets.importing import import_sources
from handspan.media import read_picture, read_video
from tests.support.made import run


def test_david_is_read_in_every_form_also_by_a_model_that_never_saw_him(real, letters, home, tmp_path):
    shutil.copytree(open_dataset().folder, home / "datasets" / "letters")
    import_sources([real.TABLES], "letters", most_per_signer=60)
    data = open_dataset("letters")
    fold = next(fold for fold in range(11) if split_dataset(data.samples, "signer", fold).test[0].signer == "lee")
    stranger = Recognizer(run("handshape", data, "signer", fold, asl=True).folder)
    for name, file in real.david_variants(tmp_path).items():
        with letters.stream() as own, stranger.stream() as other:
            for time, pixels in read_video(file):
                other.feed_points(own.feed(pixels, time).points, time)
            assert (name, own.text, other.text) == (name, "DAVID", "DAVID")


def test_a_held_letter_is_written_once_and_no_hand_writes_nothing(real, letters, tmp_path):
    assert [letters.recognize(real.VIDEOS / f"held-{x}.mp4").text for x in "va"] == ["V", "A"]
    empty = letters.recognize(real.write_video(tmp_path / "face.mp4", real.webcam_frames("h-and-i-two-hands.mp4")[:55]))
    assert (empty.text, empty.label, empty.top, empty.segments) == ("", None, [], [])


@pytest.mark.parametrize("letter", "CFLW")
def test_a_photo_is_read_with_either_hand_at_any_size(real, letters, letter):
    pixels = read_picture(real.photos("cortic", letter)[3])
    sizes = [cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA) for side in (100, 2000)]
    assert [letters.recognize(picture).label for picture in (pixels, pixels[:, ::-1], *sizes)] == [letter] * 4


def test_the_reference_tracker_and_the_published_winner_work_too(real):
    assert Recognizer("mlp-batchnorm-one", tracker="mediapipe").recognize(real.photos("rahman", "L")[0]).text == "L"


@pytest.mark.parametrize(
    ("name", "megabytes"), [("asl-letters", 3), ("asl-spelling", 3), ("mlp-batchnorm-one", 2), ("asl-words", 5)]
)
def test_bundled_models_are_small_and_have_cards(name, megabytes):
    folder = Recognizer(name).folder
    assert sum(file.stat().st_size for file in folder.iterdir()) < megabytes * 10**6
    assert "## Terms" in (folder / "README.md").read_text("utf-8")


def test_wrong_input_is_named(letters, words):
    with pytest.raises(HandspanError, match="uint8 array"):
        letters.recognize(np.zeros((9, 9)))
    with pytest.raises(HandspanError, match="needs a video"):
        words.recognize(np.zeros((9, 9, 3), np.uint8))
