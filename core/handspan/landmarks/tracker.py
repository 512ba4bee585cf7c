from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Self

import numpy as np

from handspan.landmarks.points import Landmarks, Points, Scope

# Not imported from handspan.media: datasets and training must load without any decoder installed.
Pixels = np.ndarray


class Tracker(ABC):
    """Finds landmarks in RGB frames. It remembers the last frame, so each stream needs its own."""

    scope: Scope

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
