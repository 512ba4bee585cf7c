from dataclasses import replace

import numpy as np
import pytest

from handspan import Recognizer
from handspan.landmarks import Landmarks
from handspan.networks import varied
from handspan.networks.tasks import LetterDecoding
from handspan.recognition.classifier import Classifier
from handspan.recognition.results import Segment
from handspan.recognition.subtitles import subtitles
from tests.support.made import hand, open_palm, pair, script, turned
from tests.support.recordings import spell


@pytest.fixture(scope="module")
def letters():
    """The bundled network for pictures, with the decoder that a model without a spelling reader has."""
    reader = Recognizer()
    model = reader.classifier.model
    config = model.config.model_copy(update={"recipe": varied(model.config.recipe, decoder=LetterDecoding())})
    reader.classifier = Classifier(replace(model, config=config))
    return reader


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize(
    ("steps", "text"),
    [
        ("A4", "A"),
        ("B.7 W.2 L.7", "BL"),
        ("L.7 ~.3 L.7", "LL"),
        ("L.7 -.5 L.8", "LL"),
        ("L.7 -.2 L.7 Y.1 L.5", "L"),
        ("-1 B.8 Y.7 -1.2 A.8 -2", "BY A"),
        ("~2", ""),
    ],
)
def test_letters_are_written_by_seconds_not_frames(letters, fps, steps, text):
    assert spell(letters, script(steps, fps), fps).text == text


def test_a_hand_lowered_in_view_makes_a_space(letters):
    hanging = turned(open_palm(), 180) + np.float32([0, 0.5])
    assert spell(letters, script("B.7", 30) + [hanging] * 40 + script("Y.9", 30), 30).text == "B Y"


def test_a_video_with_no_letter_still_has_its_best_guesses(letters):
    reading = spell(letters, script("B.1", 30), 30)
    assert (reading.label, reading.top[0][0], len(reading.top)) == (None, "B", 5)


def test_an_open_palm_and_a_thumbs_up_are_declined(letters):
    thumb_out = hand("A").copy()
    thumb_out[1:5] = hand("L")[1:5]
    side = np.sign(thumb_out[4, 0] - thumb_out[0, 0])
    for points in (open_palm(), turned(thumb_out, -side * 70)):
        assert letters.classifier.read(Landmarks.from_hand(points)).label is None


def test_the_raised_hand_is_followed_and_not_the_resting_one(letters):
    with letters.stream() as stream:
        for frame, letter in enumerate("B" * 25 + "Y" * 25):
            stream.feed_points(pair(hand(letter), hand("S"), [-0.6, 0.5]).points[0], frame / 30)
        assert stream.text == "BY"


def test_subtitles_grow_with_the_word_and_keep_labels_as_text():
    segments = [Segment("H", 0.4, 1, 1, []), Segment("I", 1.2, 2, 1, [], False), Segment("<b>-->", 3661, 3662, 1, [])]
    assert (
        subtitles(segments[:2], "srt")
        == "1\n00:00:00,400 --> 00:00:01,200\nH\n\n2\n00:00:01,200 --> 00:00:03,500\nHI\n"
    )
    assert subtitles(segments[2:], "vtt") == "WEBVTT\n\n1\n01:01:01.000 --> 01:01:03.500\n&lt;b&gt;--&gt;\n"


def test_subtitles_mark_a_word_from_its_first_doubtful_sign():
    signs = [("H", 0.9, True), ("E", 0.4, False), ("Y", 0.9, False), ("book", 0.5, True), ("drink", 0.2, True)]
    segments = [Segment(label, at, at + 0.5, sure, [], starts) for at, (label, sure, starts) in enumerate(signs)]
    assert subtitles(segments, "srt").splitlines()[2::4] == ["H", "HE (?)", "HEY (?)", "book", "drink (?)"]
