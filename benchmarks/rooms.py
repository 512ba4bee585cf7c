"""Our trackers beside stock MediaPipe, on the same recordings in worse rooms.

Landmarks are kept in the workspace: stock MediaPipe's for good, and ours until our source changes.
"""

import hashlib
import pickle
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import report
from handspan import Recognizer, workspace
from handspan.landmarks import TRACKERS, Landmarks, fast, open_tracker
from handspan.landmarks.activity import hand_size, raised_hands
from handspan.landmarks.points import both_hands, is_present
from handspan.media import read_picture, read_video
from handspan.recognition.hand_selection import signing_hand
from tests.support import recordings
from tests.support.rooms import ROOMS, Scene, at_webcam_height, bystanders, filmed

_FRAMES_OF_A_PHOTO = {"photo": 1, "held": 6}
_STATIC = "ABCDEFGHIKLMNOPQRSTUVWXY"


class Take(NamedTuple):
    label: str
    frames: Callable[[], list[tuple[float, np.ndarray]]]


def _video(file, step):
    return [(time, at_webcam_height(pixels)) for time, pixels in list(read_video(file, 854))[::step]]


def _sign(file):
    """At about 15 frames a second, and no more than the middle two seconds."""
    frames = _video(file, 2)
    return [frame for frame in frames if abs(frame[0] - frames[-1][0] / 2) <= 1]


def _held(file, count):
    pixels = at_webcam_height(read_picture(file))
    return [(number / 10, pixels) for number in range(count)]


def _takes(kind, count):
    if kind in _FRAMES_OF_A_PHOTO:
        files = [recordings.photos(source, letter)[0] for source in ("lee", "cortic", "rahman") for letter in _STATIC]
        return [Take(file.parent.name, partial(_held, file, _FRAMES_OF_A_PHOTO[kind])) for file in files]
    if kind == "spelled":
        return [Take("DAVID", partial(_video, recordings.VIDEOS / "david.mp4", 3))]
    clips = sorted(recordings.WLASL.glob("videos/*/*.mp4"))
    files = [file for start in range(20) for file in clips[start::20]][:count]
    return [Take(file.parent.name, partial(_sign, file)) for file in files]


def _kept(name, compute):
    file = workspace.home() / "benchmarks" / "rooms" / f"{name}.pickle"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(compute()))
    return pickle.loads(file.read_bytes())


@cache
def _tracker(kind, name):
    return open_tracker("body" if kind == "words" else "hands", name)


def _track(kind, name, times, pictures):
    tracker = _tracker(kind, name)
    if kind == "photo":
        return tracker.find(pictures[0])[None]
    if name == "mediapipe":  # a blank frame makes it forget, far sooner than opening it again
        tracker.track(np.zeros_like(pictures[0]), 0)
    else:
        tracker.reset()
    return np.stack([tracker.track(pixels, time) for time, pixels in zip(times, pictures, strict=True)])


def _original(kind, take):
    """Landmarks on the recording as it is, which only place the shadows and the close-up."""
    times, pictures = zip(*take.frames(), strict=True)
    if kind in _FRAMES_OF_A_PHOTO:
        return np.stack([_tracker(kind, "openvino").find(pictures[0])] * len(times))
    return _track(kind, "mediapipe", times, pictures)


def _in_every_room(kind, name, take, original):
    times, pictures = zip(*take.frames(), strict=True)
    scene, clips = Scene(list(pictures), original, *bystanders()), {}
    for room in ROOMS:
        film = filmed(room, scene)
        points = _track(kind, name, times, film.pictures)
        clips[room] = Landmarks(points, np.array(times, np.float32)), film.restored(points)
    return clips


def _tracked(kind, name, count=None):
    source = b"".join(file.read_bytes() for file in sorted(Path(fast.__file__).parent.glob("*.py")))
    version = name if name == "mediapipe" else hashlib.sha256(source).hexdigest()[:8]
    for number, take in enumerate(_takes(kind, count)):
        original = _kept(f"{kind}-{number}", partial(_original, kind, take))
        yield take.label, _kept(f"{kind}-{number}-{version}", partial(_in_every_room, kind, name, take, original))


def _hands_kept(points, clean):
    """Of each raised hand that this tracker finds in the clean room, whether it is found within a tenth of its size."""
    hands, wanted = both_hands(points)[..., :2], both_hands(clean)[..., :2]
    gaps = np.linalg.norm(hands[:, None] - wanted[:, :, None], axis=-1).mean(-1) / hand_size(wanted)[..., None]
    return (gaps < 0.1).any(-1)[raised_hands(clean) if clean.shape[1] > 42 else is_present(wanted)]


def _letter(classifier, points):
    hands = classifier.read_hands(points)
    return signing_hand(hands)[0].label if hands else None


def _held_scores(recognizer, label, clip, clean):
    return {"right": [_letter(recognizer.classifier, clip.points[-1]) == label]}


def _spelled_scores(recognizer, label, clip, clean):
    now, before = ([_letter(recognizer.classifier, points) for points in one.points] for one in (clip, clean))
    return {
        "same_letter": [a == b for a, b in zip(now, before, strict=True) if b and b in label],
        "exact_text": [recordings.played(recognizer, clip).text == label],
    }


def _word_scores(recognizer, label, clip, clean):
    top = dict(recordings.played(recognizer, clip).top)
    return {"right": [next(iter(top), None) == label], "probability": [top.get(label, 0)]}


def _compare(kind, model, score, count=None):
    recognizer = Recognizer(model)
    for name in TRACKERS:
        takes = list(_tracked(kind, name, count))
        for room in ROOMS:
            scores = [
                score(recognizer, label, clips[room][0], clips["clean"][0])
                | {"hands_kept": _hands_kept(clips[room][1], clips["clean"][1])}
                for label, clips in takes
            ]
            means = {what: np.concatenate([one[what] for one in scores]).mean() for what in scores[0]}
            report(f"{kind}, {name}, {room}", takes=len(takes), **means)


def letters():
    """A photo, the same held before the camera for half a second, and a name being spelled."""
    _compare("photo", "asl-letters", _held_scores)
    _compare("held", "asl-letters", _held_scores)
    _compare("spelled", "asl-letters", _spelled_scores)


def words(count=41):
    _compare("words", "asl-words", _word_scores, int(count))
