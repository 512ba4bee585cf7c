import subprocess
import sys

import cv2
import numpy as np
import pytest

from handspan.landmarks import TRACKERS, open_tracker
from handspan.landmarks.activity import hand_size, hands_by_prominence, raised_wrists
from handspan.landmarks.fast.picture import Picture
from handspan.landmarks.fast.regions import Region
from handspan.landmarks.points import both_hands, is_present
from handspan.landmarks.skeleton import MIRROR_ORDER
from handspan.media import read_picture, read_video


def gap(ours, theirs):
    return np.linalg.norm(ours[..., :2] - theirs[..., :2], axis=-1).mean(-1) / hand_size(theirs)


@pytest.mark.parametrize("name", TRACKERS)
def test_a_tight_crop_is_found_where_the_hand_is(real, name):
    with open_tracker("hands", name) as tracker:
        pixels = read_picture(real.photos("rahman", "L")[5])
        hand = hands_by_prominence(tracker.find(pixels))[0, :, :2] * len(pixels)
        (left, top), (right, bottom) = (hand.min(0) - 8).astype(int), (hand.max(0) + 8).astype(int)
        crop = np.ascontiguousarray(pixels[top:bottom, left:right])
        assert gap(hands_by_prominence(tracker.find(crop))[0, :, :2] * len(crop) + [left, top], hand) < 0.06


def test_a_face_or_a_blank_has_no_hand(real):
    tracker = open_tracker()
    face = next(read_video(real.VIDEOS / "david.mp4")).pixels
    for pixels in (
        face,
        cv2.resize(face[150:500, 350:650], (100, 116)),
        np.zeros((1, 1, 3), np.uint8),
        np.full((300, 20, 3), 200, np.uint8),
    ):
        assert np.isnan(tracker.find(pixels)).all()


def test_the_fast_hand_tracker_agrees_with_mediapipe(real):
    frames = list(read_video(real.VIDEOS / "h-and-i-two-hands.mp4", 854))[55:130]
    ours, theirs = (both_hands(open_tracker("hands", name).track_clip(frames).points) for name in TRACKERS)
    assert is_present(ours).sum() >= 0.97 * is_present(theirs).sum() > 100
    assert np.nanmedian(gap(ours, theirs)) < 0.02


def test_the_fast_body_tracker_agrees_with_holistic_and_with_its_mirror_image(real):
    frames, _ = real.joined([real.clips_of_signer(signer, 1)[0] for signer in ("4", "10", "36")])
    ours, theirs = (open_tracker("body", name).track_clip(frames) for name in TRACKERS)
    assert ours.has_hand.sum() >= 0.95 * theirs.has_hand.sum() > 10
    assert np.nanmedian(gap(both_hands(ours.points), both_hands(theirs.points))) < 0.02
    assert np.nanmedian(gap(ours.face, theirs.face)) < 0.02
    assert np.nanmedian(np.abs(ours.pose - theirs.pose)[:, :17, :2]) < 0.02
    mirrored = (
        open_tracker("body")
        .track_clip((time, np.ascontiguousarray(p[:, ::-1])) for time, p in frames)
        .points[:, MIRROR_ORDER]
    )
    height, width, _ = frames[0][1].shape
    # The pose is coarser than the rest, since its heat map is cut off.
    for group, tolerance in ((slice(0, 42), 0.015), (slice(42, 59), 0.035), (slice(75, 203), 0.015)):
        assert np.nanmedian(np.abs(width / height - mirrored[:, group, 0] - ours.points[:, group, 0])) < tolerance


def test_a_missing_face_or_body_is_normal_input(real):
    pixelated = open_tracker("body").track_clip(read_video(real.FORMATS / "hevc-no-face" / "yo_001.mp4"))
    assert pixelated.has_hand.any()
    assert np.isnan(open_tracker("body").track(np.zeros((120, 160, 3), np.uint8), 0)).all()


def test_openvino_loads_without_its_telemetry():
    code = "import sys, handspan.landmarks.fast.networks; print([name for name in sys.modules if 'telemetry' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_striped_shirt_is_not_followed_as_a_hand(real):
    frames = real.webcam_frames("david.mp4")[:27]
    for quality in range(50, 95, 5):
        noisy = [
            (t, cv2.imdecode(cv2.imencode(".jpg", p, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)) for t, p in frames
        ]
        assert open_tracker().track_clip(noisy).has_hand.sum() <= 3


def test_a_second_look_at_part_of_a_hand_does_not_double_it(real):
    tracker, photo = open_tracker(), read_picture(real.photos("lee", "V")[1])
    tracker.track_clip((tick / 10, photo) for tick in range(4))
    (hand,) = tracker._regions()
    for turn in np.exp(1j * np.linspace(0, 2 * np.pi, 12, endpoint=False)):
        for shift in (1, 1j, -1, -1j):
            tracker._try(
                Picture(photo), Region(hand.centre + 0.45 * shift * hand.right, 0.7 * turn * hand.right), 0.5, 0.4
            )
    assert tracker._regions() == [hand]


@pytest.mark.parametrize("clip", ["who/63236.mp4", "woman/63664.mp4"])
def test_a_hand_before_the_face_is_not_lost(real, clip):
    points = open_tracker("body").track_clip(read_video(real.WLASL / "videos" / clip)).points
    assert is_present(both_hands(points))[raised_wrists(points)].mean() > 0.8
