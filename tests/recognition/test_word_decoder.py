from itertools import pairwise

import numpy as np
import pytest

from handspan.datasets.alignment import between
from handspan.datasets.references import Reference
from handspan.landmarks import open_tracker
from handspan.landmarks.activity import signing_part
from handspan.media import read_video
from handspan.media.cuts import CutFinder
from handspan.models.references import stored_references


@pytest.fixture(scope="module")
def six_words(words):
    """The bundled references, with the hands out of sight between them."""
    expected, references = ["book", "drink", "computer", "mother", "help", "thursday"], stored_references(words.folder)
    rest = np.full((20, 2, 21, 3), np.nan, np.float32)
    signs = [references[word][0] for word in expected]
    parts = [[rest, between(s.hands, np.linspace(0, len(s.hands) - 1, round(30 * s.seconds))), rest] for s in signs]
    ends = np.cumsum([0, *(sum(map(len, part)) for part in parts)])
    hands = np.concatenate([frames for part in parts for frames in part])
    return expected, list(pairwise(ends / 30)), Reference(hands, (len(hands) - 1) / 30, 1).landmarks


def read(words, landmarks):
    """The reading, and when each word was last written."""
    written_at = {}
    with words.stream() as stream:
        for points, time in zip(landmarks.points, landmarks.times.tolist(), strict=True):
            stream.feed_points(points, time)
            for segment in stream.segments:
                written_at.setdefault(segment.end, time)
        return stream.finish(), written_at


@pytest.mark.parametrize("step", [1, 3])
def test_each_sign_is_one_segment_in_its_place_soon_after_it_ends(words, six_words, step):
    expected, spans, landmarks = six_words
    reading, written_at = read(words, landmarks[::step])
    assert reading.text == " ".join(expected)
    for segment, (start, end) in zip(reading.segments, spans, strict=True):
        assert start <= segment.start < segment.end <= end
        assert written_at.get(segment.end, segment.end) - segment.end <= 0.4  # by the video's clock


@pytest.mark.parametrize("where", [0, 0.5], ids=["in the lap", "in the air"])
def test_hands_that_keep_still_write_nothing(words, six_words, where):
    _, spans, landmarks = six_words
    clip = landmarks[landmarks.times < spans[0][1]]
    clip = signing_part(clip) if where else clip
    resting = clip[np.full(150, int(where * len(clip)))]
    resting.times[:] = np.arange(150) / 30
    resting.points[..., :2] += np.random.default_rng(0).normal(0, 0.002, (150, 203, 2))
    assert read(words, resting)[0].text == ""


def test_a_clip_that_starts_and_ends_in_mid_sign_is_read(words, six_words):
    expected, spans, landmarks = six_words
    sign = signing_part(landmarks[landmarks.times < spans[0][1]])
    assert read(words, sign[4:-4])[0].text == expected[0]


def test_real_signs_from_rest_to_rest_are_one_word_each(real, words):
    clips = real.clips_of_signer("36", 3)  # who lowers the hands between signs
    landmarks = open_tracker("body").track_clip(real.joined(clips)[0])
    assert read(words, landmarks)[0].text == " ".join(word for word, _ in clips)


def test_a_cut_ends_a_sign_where_the_hands_never_rest(real, words, tmp_path):
    clips = real.clips_of_signer("11", 5)
    reading = words.recognize(real.write_video(tmp_path / "edited.mp4", real.joined(clips)[0]))
    assert [segment.label for segment in reading.segments] == [word for word, _ in clips]


def test_a_mirrored_portrait_video_is_read(real, words, tmp_path):
    word, file = real.clips_of_signer("11", 6)[1]
    frames = ((time, np.pad(p[:, ::-1], ((90, 0), (0, 0), (0, 0)), "edge")[:, 30:-30]) for time, p in read_video(file))
    assert words.recognize(real.write_video(tmp_path / "phone.mp4", frames, rotation=90)).text == word


def test_a_sudden_movement_before_a_slow_camera_is_no_cut(real):
    cuts, clip = CutFinder(), dict(real.clips_of_signer("4"))["bed"]
    frames = list(read_video(clip))
    changes = [cuts.see(pixels, tick / 10) for tick, (_, pixels) in enumerate(frames[:1] * 4 + frames[::3])]
    assert set(changes) == {"same shot", "jump"}
