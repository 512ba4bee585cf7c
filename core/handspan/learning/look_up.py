"""Finding the one sign that a short video is of."""

from pathlib import Path

import numpy as np

from handspan.errors import HandspanError
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import signing_part
from handspan.media import is_picture, read_video
from handspan.recognition.recognizer import Recognizer
from handspan.recognition.results import Guess

MAX_SECONDS, _MAX_FRAMES = 30, 30 * 120
_ONE_SIGN_SECONDS = 5


def sign_in_video(recognizer: Recognizer, file: Path) -> tuple[Landmarks, Guess]:
    """A video may show its sign twice, or a wave before it, so the clearest of its movements is taken."""
    if recognizer.task.input.span != "clip" or recognizer.task.input.pixels:
        raise HandspanError("Looking a sign up needs a landmark model of moving signs, such as asl-dictionary.")
    if is_picture(file):
        raise HandspanError("A sign is looked up by its movement, so this needs a video, not a picture.")
    found, points = [], []
    times: list[float] = []
    with recognizer.stream() as stream:
        for time, pixels in read_video(file):
            if time > MAX_SECONDS or len(times) > _MAX_FRAMES:
                raise HandspanError(f"To look a sign up, use a video of that sign alone, under {MAX_SECONDS} seconds.")
            status = stream.feed(pixels, time)
            points.append(status.points)
            times.append(time)
            if status.sign and status.guess:
                found.append((status.sign, status.guess))
    whole = Landmarks(np.stack(points), np.array(times, np.float32))
    if not whole.has_hand.any():
        raise HandspanError("No hand was found in the video.")
    sign = signing_part(whole)
    if not found or sign.times[-1] - sign.times[0] < _ONE_SIGN_SECONDS:
        found.append((sign, recognizer.classifier.read(sign)))
    return max(found, key=lambda candidate: candidate[1].top[0][1])
