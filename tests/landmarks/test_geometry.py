import cmath
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from handspan.landmarks.activity import frames_at
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.mending import mended
from handspan.landmarks.points import Landmarks, no_points
from handspan.landmarks.skeleton import MIRROR_ORDER
from handspan.networks.hand_geometry import describe_hands, finger_shapes, turned
from tests.support.made import hand

# Native libraries may flush subnormal numbers to zero, which hypothesis refuses to generate under.
floats = partial(st.floats, allow_subnormal=False)
angles, scales, shifts = floats(-3.1, 3.1), floats(0.05, 500), floats(-5, 5)


def test_mirroring_twice_changes_nothing():
    assert MIRROR_ORDER[MIRROR_ORDER].tolist() == list(range(203))


@given(angles, floats(30, 120), st.booleans())
def test_a_point_in_a_crop_is_located_where_it_is_in_the_picture(angle, side, mirrored):
    picture = np.zeros((200, 300, 3), np.uint8)
    picture[103:108, 154:159] = 255
    region, crop = Region(150 + 100j, cmath.rect(side / 2, angle), mirrored), np.zeros((64, 64, 3), np.uint8)
    region.crop(picture, crop, 0)
    ys, xs = np.nonzero(crop[..., 0] > 100)
    assert abs(region.locate(np.float32([xs.mean(), ys.mean()]), 64) - (156 + 105j)) < 1.2


@given(st.sampled_from("ACLVY"), angles, scales, shifts)
def test_finger_shapes_ignore_place_size_and_tilt(letter, angle, scale, shift):
    points = torch.from_numpy(hand(letter))
    moved = turned(points + shift, scale * torch.tensor([np.cos(angle), np.sin(angle)], dtype=torch.float32))
    assert torch.allclose(finger_shapes(moved), finger_shapes(points), atol=1e-3)


def test_a_hand_and_its_mirror_image_share_a_description():
    plain, mirrored = (
        describe_hands(torch.from_numpy(hand("K") * np.float32([flip, 1]))[None, None]) for flip in (1, -1)
    )
    assert torch.allclose(plain, mirrored.flip(1), atol=1e-5)


@given(st.lists(floats(0.01, 1), min_size=1, max_size=30), floats(0, 1))
def test_the_frame_for_a_moment_is_the_nearest(gaps, share):
    times = np.cumsum(gaps)
    away = np.abs(times - (times[0] + share * (times[-1] - times[0])))
    assert away[frames_at(times, np.array([share]))[0]] == pytest.approx(away.min())


def test_a_doubled_swapped_or_lost_hand_is_mended():
    clip = Landmarks(np.repeat(no_points("body")[None], 12, 0), np.arange(12, dtype=np.float32) / 30)
    rise = np.arange(12, dtype=np.float32)[:, None, None] * np.float32([0, -0.01])
    clip.right_hand[:] = Landmarks.from_hand(hand("L")).right_hand
    clip.right_hand[..., :2] += rise
    clip.pose[:, [11, 12, 16]] = [(0.9, 0.5, 0, 1), (0.4, 0.5, 0, 1), (0.6, 0.7, 0, 1)]
    clip.pose[:, 16:17, :2] += rise
    expected = clip.points.copy()
    clip.left_hand[2:4] = clip.right_hand[2:4]
    clip.right_hand[[3, 10, 11]] = np.nan
    assert np.allclose(mended(clip).points, expected, atol=1e-6, equal_nan=True)
