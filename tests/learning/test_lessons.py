import re

import numpy as np
import pytest

from handspan.datasets.examples import Example
from handspan.datasets.references import Reference
from handspan.landmarks import Landmarks
from handspan.learning.advice import judged
from handspan.learning.lessons import reading_lesson, signing_lesson
from handspan.learning.practice import Practice
from handspan.learning.signs import Signs
from handspan.recognition.results import Reading, Segment
from handspan_apps.demo.views import reading_html
from tests.support.made import hand


@pytest.fixture(scope="module")
def alphabet(letters):
    return Signs(letters)


@pytest.fixture(scope="module")
def vocabulary(words):
    return Signs(words)


def test_commas_separate_words_and_a_word_that_cannot_be_signed_is_named(alphabet, vocabulary):
    items, problems = signing_lesson(alphabet, " Ice cream،b\nB2,")
    assert items == [("ice cream", list("ICECREAM")), ("B", ["B"])]
    assert problems == "This model has no sign for “2” in “B2”."
    items, problems = signing_lesson(vocabulary, "BOOK, want fish, bookish, mine", taught=["mine"])
    assert items == [("book", ["book"]), ("want fish", ["want", "fish"]), ("mine", ["mine"])]
    assert problems == "This model has no sign for “bookish”."
    assert "more than 40 signs" in signing_lesson(alphabet, "a" * 41).problems
    assert len(signing_lesson(vocabulary, " ").items) == 100


def test_reading_is_of_real_words_where_the_alphabet_can_spell_them(alphabet, letters):
    assert ("zebra", list("ZEBRA")) in reading_lesson(alphabet, "").items
    few = Signs(letters, lambda _: {label: alphabet.variants(label) for label in "QX"})
    assert {sign for item in reading_lesson(few, "").items for sign in item.signs} == {"Q", "X"}
    assert reading_lesson(few, "xq, qa") == ([("xq", ["X", "Q"])], "There is no drawing of “A” to read.")
    (slow, slow_seconds), (_, quick_seconds) = (alphabet.spelled(list("JAZZ"), pace) for pace in (1, 4))
    assert slow_seconds > 2 * quick_seconds
    assert np.isfinite(slow[:, 1]).all()


def test_a_two_handed_alphabet_is_spelled_with_both_hands(alphabet, letters):
    pairs = {x: alphabet.variants(x)[0].hands[:, [1, 1]] + np.float32([[[0.3, 0, 0]], [[0, 0, 0]]]) for x in "AB"}
    signs = Signs(letters, lambda _: {x: [Reference(hands, 0, 2)] for x, hands in pairs.items()})
    hands, seconds = signs.spelled(["A", "B"], 2)
    np.testing.assert_allclose(hands[[0, -1]], np.concatenate([pairs["A"], pairs["B"]]))
    assert seconds == 1


def test_search_puts_the_word_itself_first_and_guesses_at_a_misspelling(vocabulary):
    assert vocabulary.search(" MAN ") == (["man", "many", "woman"], False)
    assert vocabulary.search("all") == (["all", "basketball", "tall"], False)
    assert vocabulary.search("computr") == (["computer"], True)
    assert vocabulary.search("ـــ").labels == []


def test_advice_names_what_was_changed_with_either_hand(vocabulary):
    (want, *_), (mother, *_) = map(vocabulary.variants, ("want", "mother"))

    def advice(hands, reference):
        faults = [
            judged(Reference(own.astype(np.float32), reference.seconds, 1).landmarks, [reference]).fault
            for own in (hands, hands[:, ::-1] * np.array([-1, 1, 1]))
        ]
        assert faults[0] == faults[1]
        return faults[0] and faults[0].advice

    wrists, beat = mother.hands[:, :, :1], np.linspace(0, 1, len(mother.hands))[:, None, None, None]
    assert advice(mother.hands, mother) is None
    assert advice(mother.hands + np.array([0.1, 0.15, 0]), mother) is None  # as signers differ
    assert advice(mother.hands - np.array([0, 0.7, 0]), mother) == "Check the place: make it lower."
    fist = mother.hands.copy()
    fist[:, :, [8, 12, 16, 20]] = (fist[:, :, [5, 9, 13, 17]] + wrists) / 2
    assert re.fullmatch(r"Check the handshape: straighten your \w+ finger\.", advice(fist, mother))
    middle = mother.hands.mean(2, keepdims=True)
    upside_down = middle + (mother.hands - middle) * np.array([-1, -1, 1])
    assert "which way the hand points" in advice(upside_down, mother)
    # Two things wrong may be another sign altogether, and which to mend is a guess.
    assert advice(fist + np.array([0, 0.7, 0]), mother) is None

    still = mother.hands[len(beat) // 2]
    sweep = Reference((still + (beat - 0.5) * np.array([1.6, 0, 0])).astype(np.float32), 1, 5)
    assert advice(sweep.hands[::-1], sweep) == "Check the movement: watch its direction."
    assert advice(still + 0 * beat, sweep) == "Check the movement: make it bigger."
    assert advice(want.hands * np.array([np.nan, 1])[:, None, None], want) == "This sign is made with both hands."


def test_a_letter_held_into_the_next_word_counts_once_and_the_target_follows_the_hand(alphabet, letters):
    stream, clock = letters.stream(), iter(range(10**4))
    practice = Practice(stream, alphabet)

    def show(points):
        for _ in range(20):
            time = next(clock) / 15
            practice.feed(stream.feed_points(Landmarks.from_hand(points).points[0], time), time)

    practice.ask(["L"])
    show(hand("L"))
    assert (practice.target, practice.missed) == (None, set())
    was_left_handed = practice.is_left_handed
    practice.ask(["L", "Y"])
    show(hand("L"))
    assert (practice.target, practice.missed) == ("L", set())
    show(hand("Y") * [-1, 1] + [1.2, 0])
    assert practice.is_left_handed != was_left_handed


def test_a_clip_too_short_to_write_does_not_contradict_its_own_guess(tmp_path):
    short = reading_html(Reading(top=[("<L>", 0.98)], duration=0.1), tmp_path)
    assert "looks like “<bdi>&lt;L&gt;</bdi>”" in short
    assert "no sign that" in reading_html(Reading(top=[("L", 0.2)], duration=0.1), tmp_path)


def test_a_doubtful_word_in_an_upload_looks_doubtful(tmp_path):
    segments = [Segment("book", 0, 1, 0.9, []), Segment("<fish>", 1, 2, 0.3, [])]
    html = reading_html(
        Reading("book <fish>", "book", 0.9, top=[("book", 0.9)], segments=segments, duration=2), tmp_path
    )
    assert 'book <span class="hs-doubt" title="Not sure of this one">&lt;fish&gt;</span></p>' in html
    assert "guesses" not in html


def test_each_model_takes_its_own_kind_from_a_file_of_both(letters, words, vocabulary):
    both = [
        Example("still", Landmarks.from_hand(hand("V"))),
        Example("moving", vocabulary.variants("fish")[0].landmarks),
    ]
    for reader, label in ((letters.fork(), "still"), (words.fork(), "moving")):
        reader.classifier.teach(both)
        assert [example.label for example in reader.classifier.examples] == [label]
