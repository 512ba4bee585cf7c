import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.datasets import open_dataset
from handspan.datasets.alignment import between, mirrored, standardised
from handspan.datasets.averaging import Recording, averaged, dataset_references
from handspan.datasets.examples import Example, examples_to_json
from handspan.datasets.references import ReferenceFile, write_references
from handspan.landmarks import Landmarks
from handspan.landmarks.skeleton import FINGERS, MIRROR_ORDER
from handspan.models.catalog import find_model
from handspan.models.publishing import publish
from handspan.models.references import stored_references
from tests.support.made import hand, moving_dataset

WORDS = stored_references(find_model("asl-words"))


def recording(word, signer, shift=0.0, pace=1.0):
    """The word's reference, moved sideways, and hurried at the start or at the end."""
    track = standardised(WORDS[word][0].landmarks)
    hands = between(track.hands, 31 * np.linspace(0, 1, 32) ** pace) + np.array([shift, 0, 0])
    return Recording(replace(track, hands=hands.astype(np.float32)), signer)


def gap(first, second):
    """Between where their hands are at the nearest moments, at the worst moment of the first."""
    return np.nanmean(np.linalg.norm(first[:, None, ..., :2] - second[..., :2], axis=-1), (2, 3)).min(1).max()


@settings(max_examples=10)
@given(st.floats(0.2, 3), st.floats(-1, 1), st.floats(0.6, 1.6))
def test_the_standard_body_does_not_depend_on_where_or_how_fast_someone_signs(scale, shift, pace):
    sign = WORDS["mother"][0].landmarks
    moved = Landmarks(
        sign.points * np.float32([scale, scale, scale, 1]) + np.float32([shift, 0, 0, 0]), sign.times * pace
    )
    assert gap(standardised(moved).hands, standardised(sign).hands) < 0.06


def test_recordings_are_aligned_in_time_and_averaged_whichever_hand_leads():
    left = recording("want", "b", 0.06, 1.5)
    left = left._replace(track=replace(left.track, hands=mirrored(left.track.hands)))
    (average,) = averaged([recording("want", "a", -0.06, 0.7), left])
    assert average.recordings == 2
    assert gap(average.hands, recording("want", "c").track.hands) < 0.03


def test_different_ways_to_sign_a_word_stay_apart_and_a_lone_one_is_not_shown():
    ways = [("mother", "a"), ("mother", "b"), ("mother", "c"), ("fish", "d"), ("fish", "e"), ("bowling", "f")]
    first, second = averaged([recording(word, signer, 0.01 * index) for index, (word, signer) in enumerate(ways)])
    assert (first.recordings, second.recordings) == (3, 2)
    assert gap(first.hands, WORDS["mother"][0].hands) < 0.05
    assert gap(second.hands, WORDS["fish"][0].hands) < 0.08


def test_a_reference_is_never_one_recording_nor_one_person_among_several():
    assert averaged([recording("mother", "a")]) == []
    assert averaged([recording("mother", "a"), recording("mother", "b")]) == []  # two copies of one clip
    assert averaged([recording("mother", "a"), recording("mother", "a", 0.02), recording("book", "b")]) == []
    # Nine takes by one signer count for no more than one by another.
    takes = [recording("mother", "a", 0.1 + take / 1e4) for take in range(9)]
    (average,) = averaged([*takes, recording("mother", "b", -0.1)])
    assert gap(average.hands, recording("mother", "c").track.hands) < 0.04


def test_m_n_s_and_t_differ_in_how_many_fingers_cover_the_thumb():
    covering = {}
    for letter, (reference,) in dataset_references(open_dataset(), "MNST", 1).items():
        along = np.linspace(0, 2, 21)
        thumb, *fingers = (between(reference.hands[0, 1, joints[1:], :], along) for joints in FINGERS.values())
        gaps = thumb[:, None, None] - np.stack(fingers)
        covering[letter] = ((np.linalg.norm(gaps[..., :2], axis=-1) < 0.035) & (gaps[..., 2] > 0.01)).any((0, 2)).sum()
    assert covering == {"M": 3, "N": 2, "T": 1, "S": 0}


def test_a_left_hand_and_a_right_give_the_same_handshape():
    data = open_dataset()
    right = data.landmarks(next(sample for sample in data.samples if sample.label == "L"))
    left = Landmarks(right.points[:, MIRROR_ORDER[:42]] * np.float32([-1, 1, 1, 1]), right.times)
    np.testing.assert_allclose(standardised(left, 1).hands, standardised(right, 1).hands, atol=1e-5)


def test_the_file_keeps_references_to_within_a_fraction_of_a_finger(tmp_path):
    references = dict(dataset_references(data := moving_dataset(), data.labels))
    assert list(references) == data.labels
    write_references(file := tmp_path / "references.safetensors", references | {"كلمة": WORDS["book"]})
    for label, (variant,) in references.items():
        np.testing.assert_allclose(ReferenceFile(file)[label][0].hands, variant.hands, atol=0.004)
    assert ReferenceFile(file)["كلمة"][0].seconds == WORDS["book"][0].seconds
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(HandspanError, match="is damaged"):
        ReferenceFile(file)


def test_format_1_examples_are_shown_but_not_published_again(tmp_path):
    old = shutil.copytree(find_model("asl-letters"), tmp_path / "old", ignore=shutil.ignore_patterns("references.*"))
    examples = json.loads(examples_to_json([Example("V", Landmarks.from_hand(hand("V")))]))
    (old / "examples.json").write_text(json.dumps(examples | {"format": 1}))
    assert [variant.recordings for variant in stored_references(old)["V"]] == [1]
    assert all(variants[0].recordings > 1 for variants in stored_references(publish(old, "anew")).values())
    assert not (find_model("anew") / "examples.json").exists()
