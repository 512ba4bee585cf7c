import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from handspan.landmarks import Landmarks
from handspan.models.transcription import StepReader, Transcript
from handspan.networks import varied
from handspan.networks.spelling_reader import Reader
from handspan.networks.tasks import SpellingDecoding
from handspan.synthesis import spell as synthesised
from tests.support.made import hand, hands_of, horns, open_palm, pair, script, turned
from tests.support.recordings import spell

SHAPES = {letter: hands_of(letter)[10] for letter in "ABDEHILNOVWY"}


def spelled(text, speed, fps=30):
    return 0.1 * synthesised(text, SHAPES, speed, fps).hands[..., :2] + 0.5


@pytest.mark.parametrize(("speed", "fps", "side"), [(0.33, 10, 1), (2, 60, -1), (2, 7.5, 1), (5, 30, 1), (5, 15, -1)])
def test_one_model_reads_any_speed_frame_rate_and_hand(letters, speed, fps, side):
    assert spell(letters, spelled("JOY DOZE BALL", speed, fps) * (side, 1), fps).text == "JOY DOZE BALL"


@pytest.mark.parametrize(
    ("steps", "text"),
    [
        ("B3 Y3 L3", "BYL"),  # as in a cut video, with nothing between the letters
        ("B3 W.2 L3 V.2 Y3", "BLY"),
        ("L1 -.3 L1 -.6 L1", "L"),
        ("L1 ~1 L1", "LL"),
        ("-1 B.8 Y.7 -1.2 A.8 -2", "BY A"),
        ("~2", ""),
    ],
)
def test_holds_glitches_and_pauses(letters, steps, text):
    assert spell(letters, script(steps, 10), 10).text == text


def test_a_long_jittery_hold_is_one_segment_and_a_slide_makes_two(letters):
    jittery = [*hands_of("V"), *hands_of("V")[::-1]] * 10
    (held,) = spell(letters, [x - x[0] for x in jittery], 10).segments
    assert (held.label, held.top[0][0], held.start < 0.2, held.end > 39) == ("V", "V", True, True)
    width = np.ptp(hand("L")[:, 0]) * np.sign(hand("L")[17, 0] - hand("L")[5, 0])
    slid = [hand("L") + np.array([shift, 0]) for shift in np.interp(range(45), [15, 25], [0, 0.7 * width])]
    assert spell(letters, slid, 30).text == "LL"


def test_a_hand_that_rests_in_view_writes_nothing_and_ends_the_word(letters):
    hanging = [turned(open_palm(), 170) + np.float32([0, 0.5])] * 15
    assert spell(letters, hanging + script("B.7", 10) + hanging + script("Y.9", 10) + hanging, 10).text == "B Y"


def test_the_other_hand_is_not_read_even_while_the_signing_one_is_lost(letters):
    with letters.stream() as stream:
        for frame, letter in enumerate("B" * 25 + "Y" * 25):
            points = pair(hand(letter), hand("L"), [-0.9, 0.6]).points[0]
            points[21:] = np.nan if frame % 25 in range(10, 17) else points[21:]
            stream.feed_points(points, frame / 30)
        assert stream.text == "BY"


@pytest.mark.parametrize("letter", "ID")
@pytest.mark.parametrize("path", [lambda t: [0, np.sin(3 * t)], lambda t: [np.sin(3 * t), np.cos(3 * t)]])
def test_moving_a_held_letter_about_draws_no_stroke(letters, letter, path):
    moving = [hand(letter) + 0.15 * (np.float32(path(frame / 15)) - path(0)) for frame in range(60)]
    assert set(spell(letters, [hand(letter)] * 10 + moving, 15).text) == {letter}


def test_letters_come_while_the_hand_moves_and_finished_words_stay(letters):
    texts = []
    with letters.stream() as stream:
        for frame, points in enumerate(spelled("WAY BED", 3)):
            stream.feed_points(Landmarks.from_hand(points).points[0], frame / 30)
            texts.append((stream.text, stream.decoder.is_between_words))
        assert stream.feed_points(Landmarks.from_hand(hand("L")).points[0], 10**6).guess.label == "L"
        assert stream.text.startswith("WAY BED")
    assert [text for text, _ in texts].index("W") < 6
    assert {("WA", False), ("WAY", True), ("WAY BE", False)} <= set(texts)
    assert all(text.startswith("WAY") for text, _ in texts[texts.index(("WAY", True)) :])


def test_taught_signs_are_written_among_letters_and_a_vocabulary_only_suggests(letters):
    mine = letters.fork(vocabulary=["Bayle", "Zoe"])
    mine.teach("Ñ", [horns(i) for i in range(3)])
    sign = horns(12).right_hand[0, :, :2]
    assert spell(mine, script("B.6", 15) + [sign - sign[0] + hand("B")[0]] * 9 + script("L.6", 15), 15).text == "BÑL"
    reading = spell(mine, spelled("BAYL", 3), 30)
    assert (reading.text, reading.suggestions) == ("BAYL", {"BAYL": ["BAYLE"]})
    assert spell(letters.fork(vocabulary=["A", "B", "L"]), spelled("BAYL", 3), 30).text == "BAL"


@pytest.mark.parametrize(("flip", "speed", "size"), [(1, 1, 1), (-1, 1, 0.3), (1, 0.5, 1), (1, 2, 1)])
def test_real_strokes_are_read(real, letters, flip, speed, size):
    takes = {label: hands * [flip * size, size] for label, hands in real.takes("thomas").items()}
    read = {label: spell(letters, takes[label], 15 * speed).text for label in "DIJXYZ"}
    assert (read.pop("J"), read.pop("Z")) == ("J", "Z")
    assert not set("".join(read.values())) & {"J", "Z"}
    waiting = [takes["J"][0]] * 30 + list(takes["J"]) + [takes["J"][-1]] * 30
    assert spell(letters, waiting, 15 * speed).text == "J"


def test_an_i_before_a_j_is_kept_if_it_is_held_as_long_as_other_letters(letters):
    assert spell(letters, spelled("HIJ", 0.7, 15), 15).text == "HIJ"


@pytest.mark.parametrize(("steps", "text"), [(4, "D"), (12, "ZD")])
def test_a_stroke_too_brief_to_be_one_is_its_first_shape_arriving(steps, text):
    transcript = Transcript("DZ", 20, SpellingDecoding(strokes=True))
    transcript.read(np.eye(6, dtype=np.float32)[[1] * steps + [0] * 8], 0, steps + 8, is_last=True)
    assert transcript.text == text


def transcribed(steps):
    """As in "A3 AB2 .1": what a reader sees, or is torn between, and for how many steps. A full stop is a blank."""
    rows = []
    for shown, count in re.findall(r"(\D+)(\d+) ?", steps):
        row = 0.002 + np.bincount(["ABC _+.".index(x) for x in shown], minlength=7)
        rows += [row / row.sum()] * int(count)
    transcript = Transcript("ABC", 20, SpellingDecoding())
    transcript.read(np.array(rows), 0, len(rows), is_last=True)
    return transcript.text


@pytest.mark.parametrize(
    ("steps", "text"),
    [
        ("A3 .1 B2 .1 C3", "ABC"),
        ("A3 .2 BBC..3 .2 A3", "ABA"),  # a faint letter is not lost for being torn between two
        ("A3 .2 BBC2 BCC1 BBC2 .2 A3", "ABA"),
        ("A60 .4 BBBBC30 .1 BCCCC10 .1 BBBBC20 .4 A60", "ABA"),
        ("A60 .4 C8 .4 B60 .4 A60", "ABA"),
        ("A60 .4 B60 .2 A3 .1 C3 .1 B3 .4 A60", "ABACBA"),
        ("A4 .2 B3 +3 B3 .2 C4", "ABBC"),
        ("A4 +4 B6", "ABB"),  # the slide was over by the time that the letter was formed
        ("A4 +4 .2 B6", "AAB"),
        ("A60 .2 +8 B60", "AB"),  # a slow hand only moved over
    ],
)
def test_what_a_letter_must_show_to_be_written_depends_on_the_pace(steps, text):
    assert transcribed(steps) == text


@given(st.lists(st.integers(1, 12), min_size=1, max_size=12))
def test_the_reader_gives_the_same_step_by_step_as_all_at_once(sizes):
    torch.manual_seed(0)
    reader, encoded, memory, seen = Reader(3, 8, (1, 2, 4, 1)), torch.randn(2, sum(sizes), 8), [], 0
    for part in encoded.split(sizes, 1):
        seen += part.shape[1]
        expected = reader.probabilities(encoded[:, :seen])[-part.shape[1] - reader.context :]
        torch.testing.assert_close(reader.advance(memory, part), expected)


def test_a_streams_steps_are_named_as_pictures_of_them_would_be(letters):
    network, hands = letters.classifier.model.network, torch.from_numpy(np.stack([*SHAPES.values()])[:, None])
    pictures = torch.stack([network(network.features(view)) for view in network.views(hands)]).mean(0)
    torch.testing.assert_close(network.still_logits(network.reader.both_views(hands)), pictures, atol=1e-4, rtol=0)


def test_pictures_help_to_choose_among_still_letters_and_change_nothing_else(letters):
    model, hands = letters.classifier.model, spelled("JOE", 3, 20)[:, None].astype(np.float32)
    recipe = varied(model.config.recipe, decoder={"still_weight": 0})
    alone = StepReader(replace(model, config=model.config.model_copy(update={"recipe": recipe}))).read(hands)
    together, live = StepReader(model).read(hands), StepReader(model)
    stills = [index for index, label in enumerate(model.labels) if label not in "JZ"]
    assert np.array_equal(np.delete(together, stills, 1), np.delete(alone, stills, 1))
    assert together.sum(1) == pytest.approx(1, abs=1e-4)
    pictures = model.network.still_logits(model.network.reader.both_views(torch.from_numpy(hands))).detach().numpy()
    o, e = map(model.labels.index, "OE")
    log_odds = np.log(alone[:, o] / alone[:, e]), pictures[:, o] - pictures[:, e]
    assert np.log(together[:, o] / together[:, e]) == pytest.approx(np.mean(log_odds, 0), abs=0.01)
    live.read(hands[:9])
    latest = live.read(hands[8:])
    assert latest == pytest.approx(together[-len(latest) :], abs=1e-4)


@given(st.lists(st.tuples(st.sampled_from("AB_+."), st.integers(1, 9)), min_size=1, max_size=25), st.integers(1, 9))
def test_a_transcript_is_the_same_however_its_steps_arrive(runs, size):
    shown = ["AB _+.".index(mark) for mark, steps in runs for _ in range(steps)]
    # Uneven, since rounding would decide between two readings that are exactly as likely.
    probabilities = 0.94 * np.eye(6)[shown] + np.random.default_rng(0).uniform(0.005, 0.015, (len(shown), 6))
    rules = SpellingDecoding(space_seconds=0.79, release_seconds=0.69, long_hold=0.59)
    whole, live = (Transcript("AB", 20, rules) for _ in range(2))
    whole.read(probabilities, 0, len(shown), is_last=True)
    for first in range(0, len(shown), size):
        steps = probabilities[first : first + size + 2]
        is_last = first + size >= len(shown)
        live.read(steps, first / 20, min(size, len(steps)), is_last)
    assert live.text == whole.text
