import numpy as np
import pytest

from handspan.landmarks import Landmarks
from handspan.recognition.results import Segment
from handspan.recognition.subtitles import subtitles
from tests.support.made import hand, pair
from tests.support.recordings import spell


def open_palm():
    points = hand("B").copy()
    for finger, lean in enumerate((1.0, 0.3, 0, -0.25, -0.6)):
        side = np.sign(points[5, 0] - points[17, 0])
        reach = np.linalg.norm(points[9] - points[0]) * np.float32([[0.4], [0.65], [0.85]])
        points[4 * finger + 2 : 4 * finger + 5] = points[4 * finger + 1] + reach * [side * np.sin(lean), -np.cos(lean)]
    return points


def turned(points, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - points[0]) @ np.float32([[cos, sin], [-sin, cos]]) + points[0]


def script(text, fps):
    """As in "A.6 -1": a letter, or - for no hand and ~ for an open one, and its seconds."""
    shapes = {"-": None, "~": open_palm()}
    return [
        shapes[step[0]] if step[0] in shapes else hand(step[0])
        for step in text.split()
        for _ in range(round(float(step[1:]) * fps))
    ]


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


@pytest.mark.parametrize("letter", "ID")
@pytest.mark.parametrize(
    "path",
    [
        lambda t: [np.sin(3 * t), 0],
        lambda t: [0, np.sin(3 * t)],
        lambda t: [np.sin(3 * t)] * 2,
        lambda t: [np.sin(3 * t), np.cos(3 * t)],
        lambda t: [np.sin(5 * t), 0.4 * t],
    ],
    ids=["sideways", "up and down", "diagonally", "in circles", "waving while sinking"],
)
def test_moving_a_held_letter_writes_no_stroke(letters, letter, path):
    moving = [hand(letter) + 0.15 * (np.float32(path(frame / 30)) - path(0)) for frame in range(120)]
    assert spell(letters, [hand(letter)] * 20 + moving, 30).text == letter


@pytest.mark.parametrize(("flip", "speed", "size"), [(1, 1, 1), (-1, 1, 0.3), (1, 0.5, 1), (1, 2, 1)])
def test_real_strokes_are_read_and_take_back_their_first_shape(real, letters, flip, speed, size):
    takes = {label: hands * [flip * size, size] for label, hands in real.takes("thomas").items()}
    read = {label: spell(letters, hands, 15 * speed).text for label, hands in takes.items()}
    assert (read.pop("J"), read.pop("Z")) == ("J", "Z")
    assert not set("".join(read.values())) & {"J", "Z"}
    assert spell(letters, [takes["J"][0]] * 30 + list(takes["J"]) + [takes["J"][-1]] * 30, 15 * speed).text == "J"


@pytest.mark.parametrize("fps", [5, 10, 20])
def test_the_way_back_between_two_zs_writes_no_letter(real, letters, fps):
    assert set(spell(letters, real.takes("graudt")["Z"][220:386], fps).text) == {"Z"}


def test_a_letter_held_before_a_stroke_is_kept(real, letters):
    stroke = real.takes("thomas")["Z"]
    held = real.takes("thomas")["L"][10]
    assert spell(letters, [held - held[0] + stroke[0, 0]] * 20 + list(stroke), 15).text == "LZ"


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
