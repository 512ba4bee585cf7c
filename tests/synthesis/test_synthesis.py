import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan.datasets import open_dataset
from handspan.errors import HandspanError
from handspan.landmarks.activity import hands_by_prominence
from handspan.spelling_symbols import AGAIN, BLANK, REST
from handspan.synthesis import spell
from handspan.synthesis.alphabet import Alphabet
from handspan.synthesis.poses import poses_of, seen, with_depth
from handspan.synthesis.streams import made_streams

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
    alphabet = Alphabet(["ا", "ب"], np.stack([SHAPES["A"], SHAPES["B"]]) * (1, 1, 0), [0, 1], ["", ""], False)
    hands, shown = made_streams(alphabet, 40, 80, 20, np.random.default_rng(0))
    assert np.isfinite(hands).all()
    assert set(shown.ravel()) == {0, 1, AGAIN, BLANK, REST}
    assert 0.02 < (~hands.any((2, 3))).mean() < 0.3
