"""What is none of a model's signs must not come out as a confident label."""

import numpy as np
import pytest
import torch

from handspan import Recognizer
from handspan.landmarks import Landmarks, open_tracker
from handspan.landmarks.activity import signing_part
from handspan.media import read_video
from handspan.networks.posed_hands import GESTURES, Gesture, posed
from handspan.recognition.results import DOUBTFUL
from tests.support.made import hands_of, make_dataset, run, scratching
from tests.support.recordings import played

OPEN_HAND, FOUR, HORNS = GESTURES[0], GESTURES[2], Gesture("|oo|", None)


def views(gesture, count=30, seed=0):
    torch.manual_seed(seed)
    return [Landmarks.from_hand(points) for points in posed(gesture, count).numpy()]


def share_read_as(label, recognizer, signs):
    return np.mean([recognizer.classifier.read(sign).label == label for sign in signs])


@pytest.fixture(scope="module")
def face_signs(real):
    """Real clips of words that are made with one hand at the face."""
    files = [min((real.WLASL / "videos" / word).iterdir()) for word in ("candy", "deaf", "apple", "pink", "tell")]
    return {file.parent.name: open_tracker("body").track_clip(read_video(file)) for file in files}


def test_photos_of_hands_that_make_no_letter_are_declined(real, letters):
    readings = [letters.recognize(photo) for _, photo in real.non_letters("test")]
    assert all(len(reading.top) == 5 for reading in readings)
    assert np.mean([reading.label is None for reading in readings]) >= 0.85


def test_four_is_not_b(real, letters):
    fours = [letters.recognize(photo) for shape, photo in real.non_letters("tuning") if shape == "four"]
    assert [(reading.label, reading.top[0][1] < DOUBTFUL) for reading in fours] == [(None, True)] * 5


@pytest.mark.parametrize(("letter", "gesture"), [("W", Gesture("|||c", None)), ("L", Gesture("|ooo", (0.5, 1)))])
def test_a_posed_hand_is_declined_for_its_shape_and_not_for_being_made_up(letters, letter, gesture):
    assert share_read_as(letter, letters, views(gesture)) > 0.8


@pytest.mark.parametrize("asl", [False, True])
def test_a_gesture_that_is_one_of_a_users_signs_is_not_declined(asl):
    rows = [(letter, "", points) for letter in "AL" for points in hands_of(letter)]
    data = make_dataset("mine", rows + [("five", "", sign) for sign in views(OPEN_HAND, 40)])
    mine = Recognizer(run("handshape", data, "all", epochs=12, asl=asl).folder)
    assert share_read_as("five", mine, views(OPEN_HAND, seed=1)) > 0.9
    assert share_read_as(None, mine, views(HORNS)) > 0.9


def test_a_taught_sign_does_not_take_in_every_unknown_shape(letters):
    mine = letters.fork()
    mine.teach("rock", views(HORNS, 5, seed=1))
    assert share_read_as("rock", mine, views(HORNS)) > 0.9
    assert max(mine.classifier.read(sign).confidence for sign in views(OPEN_HAND)) < DOUBTFUL


def test_correcting_a_letter_leaves_its_neighbours_declined(letters):
    mine = letters.fork()
    mine.teach("B", map(Landmarks.from_hand, hands_of("B")[:15:3]))
    assert share_read_as(None, mine, views(FOUR)) == share_read_as(None, letters, views(FOUR)) > 0.8


def test_a_scratch_of_the_nose_is_no_word_though_the_same_hand_at_the_mouth_is(words, face_signs):
    assert [played(words, clip).text for clip in face_signs.values()] == list(face_signs)
    scratches = [scratch for clip in face_signs.values() if (scratch := scratching(clip))]
    assert len(scratches) >= 3
    assert all(words.classifier.read(scratch).confidence < DOUBTFUL for scratch in scratches)
    # A stream may part a scratch from what is left of the real sign after it, and read that.
    assert sum(played(words, scratch).label is None for scratch in scratches) >= len(scratches) - 1


def test_a_sign_that_is_made_on_the_nose_can_be_trained_or_taught(words, face_signs):
    deaf, candy = face_signs["deaf"], face_signs["candy"]
    rows = [("mouse", "", scratching(deaf, seed)) for seed in range(4)] + [("candy", "", candy)]
    trained = Recognizer(run("motion", make_dataset("nose", rows), "all", epochs=8, validation_share=0).folder)
    taught = words.fork()
    taught.teach("mouse", [signing_part(clip) for _, _, clip in rows[:3]])
    assert [played(reader, scratching(deaf, 9)).text for reader in (trained, taught)] == ["mouse"] * 2


def test_signs_of_another_language_are_seldom_a_confident_word(words, clips):
    guesses = [words.classifier.read(clips.landmarks(sample)) for sample in clips.samples]
    named = [guess.label for guess in guesses if guess.confidence > DOUBTFUL]
    # In two of the six a hand is drawn down from the face, as in ASL's THIN.
    assert named.count("thin") <= len(guesses) / 3
    assert len(named) - named.count("thin") <= 0.1 * len(guesses)


@pytest.mark.parametrize(("preset", "epochs"), [("motion", 10), ("bilstm", 25)])
def test_a_users_word_model_is_unsure_of_other_words(clips, face_signs, preset, epochs):
    read = Recognizer(run(preset, clips, "official", epochs=epochs).folder).classifier.read
    own = [(read(clips.landmarks(sample)), sample.label) for sample in clips.samples if sample.part == "test"]
    assert all(guess.label == label for guess, label in own)
    assert np.median([guess.confidence for guess, _ in own]) > DOUBTFUL
    assert np.median([read(clip).confidence for clip in face_signs.values()]) < DOUBTFUL
