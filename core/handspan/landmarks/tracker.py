from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Literal, Self

import numpy as np

from handspan.landmarks.points import Landmarks, Points, Scope

# Not imported from handspan.media: datasets and training must load without any decoder installed.
Pixels = np.ndarray

# Why a tracker cannot see, and what to tell the signer.
Problem = Literal["too dark", "too bright", "come closer", "move back", "nobody in view"]
ADVICE: dict[Problem, str] = {
    "too dark": "It is too dark to see a hand. Add light in front of you.",
    "too bright": "The picture is washed out. Turn the camera away from the light.",
    "come closer": "You are too far away for fingers to show. Come closer to the camera.",
    "move back": "You fill the picture. Move back, so that there is room for your hands.",
    "nobody in view": "No face or hand is in view. Come closer, and face the camera.",
}


class Tracker(ABC):
    """Finds landmarks in RGB frames. It remembers the last frame, so each stream needs its own."""

    scope: Scope
    problem: Problem | None = None  # with the last frame or picture, if this tracker can tell

    @abstractmethod
    def track(self, pixels: Pixels, time: float) -> Points:
        """The next frame of a stream, `time` seconds in."""

    @abstractmethod
    def find(self, pixels: Pixels) -> Points:
        """A picture on its own. Nothing follows it, so this looks harder than `track`."""

    @abstractmethod
    def reset(self) -> None:
        """Forget the stream so far."""

    def close(self) -> None:
        self.reset()

    def track_clip(self, frames: Iterable[tuple[float, Pixels]]) -> Landmarks:
        self.reset()
        tracked = [(time, self.track(pixels, time)) for time, pixels in frames]
        times, points = zip(*tracked, strict=True)
        return Landmarks(np.stack(points), np.array(times, np.float32))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
