from collections import Counter
from itertools import pairwise
from string import ascii_uppercase

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan.datasets import open_dataset
from handspan.errors import HandspanError
from handspan.landmarks.activity import hands_by_prominence
from handspan.landmarks.skeleton import FINGERTIPS
from handspan.spelling_symbols import AGAIN, BLANK, REST
from handspan.synthesis import spell
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.animation import animate
from handspan.synthesis.poses import poses_of, seen, with_depth
from handspan.synthesis.script import Dice, Script
from handspan.synthesis.streams import made_streams
from handspan.synthesis.texts import any_word

INDEX_TIP, MIDDLE_TIP = FINGERTIPS[1:3]
PHOTOS = open_dataset("asl-photos")
HANDS = np.stack([hands_by_prominence(PHOTOS.landmarks(sample).points[0])[0, :, :3] for sample in PHOTOS.samples])
LABELS = np.array([sample.label for sample in PHOTOS.samples])
SIGNERS = np.array([sample.signer for sample in PHOTOS.samples])
SHAPES = {label: HANDS[(label == LABELS) & (SIGNERS == "rahman")][0] for label in "ABDILO"}


def outline(hand):
    points = hand[:, :2] - hand[0, :2]
    return points / np.linalg.norm(points)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, len(HANDS) - 1), st.floats(0.01, 1000), st.booleans())
def test_a_pose_looks_like_its_hand_or_the_mirror_image_whichever_hand_it_was(index, scale, is_flat):
    hand = HANDS[index] * (scale, scale, 0 if is_flat else scale)
    again, from_mirrored = seen(poses_of(np.stack([hand, hand * (-1, 1, 1)])))
    assert min(np.abs(outline(again) - outline(hand) * (side, 1)).max() for side in (1, -1)) < 1e-3
    np.testing.assert_allclose(again, from_mirrored, atol=1e-3)


def test_depth_is_borrowed_from_other_peoples_hands():
    own, others = (HANDS[(LABELS == "S") & ((SIGNERS == "rahman") == is_own)] for is_own in (True, False))
    borrowed = with_depth(own * (1, 1, 0), others)
    assert np.mean([np.corrcoef(a[:, 2], b[:, 2])[0, 1] for a, b in zip(own, borrowed, strict=True)]) > 0.6


def test_a_text_is_spelled_in_order_at_its_speed_and_the_same_each_time():
    spelled = spell("BALL JAZ", SHAPES, letters_per_second=1)
    assert list(dict.fromkeys(spelled.letters)) == [0, 1, 2, 3, -1, 5, 6, 7]
    assert np.abs(outline(spelled.hands[spelled.letters == 1][-1])) == pytest.approx(
        np.abs(outline(SHAPES["A"])), abs=0.01
    )
    assert len(spell("BALL JAZ", SHAPES, letters_per_second=4).times) < 0.6 * len(spelled.times)
    assert np.array_equal(spelled.hands, spell("BALL JAZ", SHAPES, letters_per_second=1).hands)


@pytest.mark.parametrize(("text", "cause"), [("AQ", "no hand to spell 'Q'"), (" ", "at least one letter")])
def test_what_cannot_be_spelled_is_refused(text, cause):
    with pytest.raises(HandspanError, match=cause):
        spell(text, SHAPES)


def test_streams_show_every_letter_and_mark_even_from_one_flat_hand_a_letter():
    alphabet = Alphabet(["ا", "ب"], np.stack([SHAPES["A"], SHAPES["B"]])[:, None] * (1, 1, 0), [0, 1], ["", ""], False)
    hands, shown = made_streams(alphabet, 40, 80, 20, np.random.default_rng(0))
    assert np.isfinite(hands).all()
    assert set(shown.ravel()) == {0, 1, AGAIN, BLANK, REST}
    assert 0.02 < (~hands.any((2, 3, 4))).mean() < 0.3


@pytest.mark.parametrize("side", [1, -1])
def test_two_hands_touch_where_their_still_did_however_they_are_bent_and_turned(side):
    first, second = SHAPES["B"] * (side, 1, 1), SHAPES["D"] * (-side, 1, 1)
    first, second = first - first[MIDDLE_TIP], (second - second[INDEX_TIP])[:, [1, 0, 2]] * (side, 1, 1)
    alphabet = Alphabet(["I", "C"], np.array([[first, second], [SHAPES["O"], 0 * second]]), [0, 1], ["", ""], False)
    scripts = [Script(alphabet, Dice(seed), 1) for seed in range(20)]
    for script in scripts:
        script.word([0, 1])
    frames = animate(alphabet, scripts, np.tile(np.arange(80) / 20, (20, 1)), np.random.default_rng(0))
    tips = frames.hands[:, 0, :, [MIDDLE_TIP, INDEX_TIP], :2]
    gaps = np.minimum(*(np.linalg.norm(tips[0, :, hand] - tips[1, :, 1 - hand], axis=-1) for hand in (0, 1)))
    assert (gaps.max() < 0.25, frames.is_in_view[:, 0].all()) == (True, True)
    assert 0.2 < frames.is_in_view[:, -1, 1].mean() < 0.8  # the idle hand of a one-handed letter may be out of view


def test_asl_is_spelled_partly_like_english_but_with_every_pair_of_letters():
    alphabet = Alphabet(ascii_uppercase, np.stack([SHAPES["A"]] * 26)[:, None], range(26), [""] * 26, True)
    dice = Dice(0)
    pairs = Counter(pair for _ in range(4000) for pair in pairwise(any_word(alphabet, dice, 8)))
    common, rare = (sum(pairs[ord(a) - 65, ord(b) - 65] for a, b in x.split()) for x in ("ER IN LL", "QX VK KK"))
    assert (common > 3 * rare, len(pairs) > 670) == (True, True)
