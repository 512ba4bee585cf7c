import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mediapipe.tasks.python.components.containers import Category, NormalizedLandmark
from mediapipe.tasks.python.vision import HandLandmarkerResult

from handspan import HandspanError
from handspan.landmarks import from_mediapipe
from handspan.landmarks.points import FACE, LEFT_HAND, POSE, RIGHT_HAND


def listed(count=21, **more):
    return [{"x": 0.25, "y": index / 500, "z": -0.1, **more} for index in range(count)]


RIGHT_HANDS = {
    "Tasks, JavaScript": {"landmarks": [listed(visibility=0)], "handedness": [[{"categoryName": "Right"}]]},
    "Tasks, Python": HandLandmarkerResult(
        [[Category(category_name="Right")]], [[NormalizedLandmark(**point) for point in listed()]], []
    ),
    "Hands, JavaScript": {"multiHandLandmarks": [listed()], "multiHandedness": [{"index": 0, "label": "Left"}]},
    "Holistic, JavaScript": {"rightHandLandmarks": listed(), "image": {}},
    "HolisticLandmarker, JavaScript": {"rightHandLandmarks": [listed()], "leftHandLandmarks": []},
}


@pytest.mark.parametrize("form", RIGHT_HANDS)
def test_every_form_gives_the_same_hand_in_picture_heights(form):
    points = from_mediapipe(RIGHT_HANDS[form], 2)
    assert points.shape == (42, 4) and np.isnan(points[LEFT_HAND]).all()
    assert points[RIGHT_HAND][10] == pytest.approx([0.5, 0.02, -0.2, 1])
    assert from_mediapipe(RIGHT_HANDS[form], 2, mirrored=True)[LEFT_HAND][10] == pytest.approx([1.5, 0.02, -0.2, 1])


def test_a_body_keeps_the_visibility_of_its_pose_and_the_contours_of_its_face():
    points = from_mediapipe(
        {"poseLandmarks": listed(33, visibility=0.5), "faceLandmarks": listed(478)}, 1, scope="body"
    )
    assert (points[POSE, 3] == 0.5).all()
    assert points[FACE][:3, 1] * 500 == pytest.approx([0, 7, 10])


@pytest.mark.parametrize("empty", [{}, {"image": {}}, {"landmarks": []}, {"multi_hand_landmarks": None}])
def test_a_result_with_nothing_found_is_a_frame_without_hands(empty):
    assert np.isnan(from_mediapipe(empty, 1)).all()


@pytest.mark.parametrize(
    ("result", "aspect", "cause"),
    [
        ({"hands": []}, 1, "not a result"),
        ([listed()], 1, "not a result"),
        ({"landmarks": [listed(33)]}, 1, "21 landmarks, and this one has 33"),
        ({"landmarks": [listed(x=320)]}, 1, "not pixels"),
        ({"landmarks": [listed(y=None)]}, 1, "numbers for x and y"),
        ({"landmarks": [listed()], "handedness": [[{"categoryName": "Up"}]]}, 1, "Left or Right"),
        ({"landmarks": []}, 640, "width divided by its height"),
        ({"landmarks": []}, "4:3", "width divided by its height"),
    ],
)
def test_a_mistake_is_named(result, aspect, cause):
    with pytest.raises(HandspanError, match=cause):
        from_mediapipe(result, aspect)


KEYS = st.sampled_from(
    ["landmarks", "handedness", "multiHandLandmarks", "poseLandmarks", "landmark", "label", "x", "y"]
)
JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=2) | st.just(listed()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner) | inner.map(lambda one: [one] * 21),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(KEYS, JSON, max_size=2))
def test_any_json_gives_points_or_a_sentence(result):
    try:
        assert not np.isinf(from_mediapipe(result, 1, scope="body")).any()
    except HandspanError as error:
        assert str(error).endswith(".")
