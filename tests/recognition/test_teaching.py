import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan import HandspanError, Recognizer
from handspan.datasets import open_dataset
from handspan.datasets.examples import examples_from_json, examples_to_json
from handspan.datasets.importing import import_sources
from handspan.landmarks import Landmarks
from handspan.models.publishing import publish
from tests.support.made import hand, hands_of, horns, pair


def label_of(recognizer, landmarks):
    return recognizer.classifier.read_hands(landmarks.points[0])[0][0].label


def test_a_taught_shape_is_read_beside_the_letters_by_its_teacher_alone(letters):
    mine = letters.fork()
    assert mine.teach("أحبك", [horns(i) for i in range(3)]) is None
    mirrored = Landmarks(horns(12).points * np.float32([-1, 1, 1, 1]), np.zeros(1, np.float32))
    assert [label_of(mine, sign) for sign in (horns(12), mirrored, Landmarks.from_hand(hand("Y")))] == [
        "أحبك",
        "أحبك",
        "Y",
    ]
    assert label_of(letters, horns(12)) is None


def test_teaching_corrects_a_letter_and_warns_of_its_lookalike(letters):
    mine = letters.fork()
    assert mine.teach("k", map(Landmarks.from_hand, hands_of("V")[:15:3])) == "V"
    assert label_of(mine, Landmarks.from_hand(hands_of("V")[7])) == "K"


def test_two_handed_shapes_can_be_taught_to_a_one_handed_model(letters):
    mine = letters.fork()
    for label, offset in (("beside", [0.25, 0]), ("above", [0, -0.3])):
        mine.teach(label, [pair(hands_of("B")[i], hands_of("L")[i], offset) for i in range(4)])
    signs = [pair(hand("B"), hand("L"), offset) for offset in ([0.26, 0.02], [0.02, -0.28])]
    assert [label_of(mine, sign) for sign in (*signs, Landmarks.from_hand(hand("B")))] == ["beside", "above", "B"]


def test_moving_signs_can_be_taught(words, clips):
    mine = words.fork()
    for label in clips.labels:
        mine.teach(label, [clips.landmarks(s) for s in clips.samples if s.label == label and s.part == "train"])
    tests = [sample for sample in clips.samples if sample.part == "test"]
    assert [mine.classifier.read(clips.landmarks(sample)).label for sample in tests] == [
        sample.label for sample in tests
    ]
    with pytest.raises(HandspanError, match="reads moving signs"):
        mine.teach("still", [horns(0)])


def test_taught_signs_load_again_import_and_publish(letters, tmp_path):
    mine = letters.fork()
    mine.teach("=1+1", [horns(i) for i in range(3)])
    (tmp_path / "mine.json").write_text(examples_to_json(mine.classifier.examples), "utf-8")
    import_sources([tmp_path / "mine.json"], "mine")
    assert open_dataset("mine").label_counts == {"=1+1": 3}
    publish(letters.folder, "with-mine", taught=examples_from_json((tmp_path / "mine.json").read_bytes()))
    assert label_of(Recognizer("with-mine"), horns(12)) == "=1+1"


@given(
    st.recursive(
        st.none() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["label", "kind", "frames"]), inner),
    )
)
def test_any_other_json_is_refused_with_a_sentence(row):
    import json

    with pytest.raises(HandspanError):
        examples_from_json(json.dumps({"format": 1, "examples": [row]}))
