"""Taking a few examples of a sign from a live stream, to teach it."""

import math

import numpy as np

from handspan.landmarks import Landmarks
from handspan.landmarks.activity import are_together, hand_size, hands_by_prominence
from handspan.recognition.results import Status
from handspan.recognition.stream import Stream

FEWEST_EXAMPLES, MOST_EXAMPLES = 3, 5
_READY_SECONDS = 1.5  # to get from the button to the sign
_PAUSE_SECONDS = 0.4  # to turn the hand a little, so that the examples differ
_STEADY_SECONDS = 0.5
_STEADY_DRIFT = 0.12  # hand sizes


class ExampleCapture:
    def __init__(self, stream: Stream) -> None:
        self.signs: list[Landmarks] = []
        self.progress = 0.0  # towards the next example
        self._takes_clips = stream.classifier.input.span == "clip"
        self._ready_at: float | None = None
        self._anchor: np.ndarray | None = None
        self._steady_since = math.inf

    @property
    def is_full(self) -> bool:
        return len(self.signs) >= MOST_EXAMPLES

    def feed(self, status: Status, time: float) -> None:
        """Call after each frame of the stream."""
        if self._takes_clips:
            self.signs += [status.sign] if status.sign else []
            return
        self._ready_at = time + _READY_SECONDS if self._ready_at is None else self._ready_at
        hand = hands_by_prominence(status.points)[0, :, :2]
        drift = (
            math.nan if self._anchor is None else np.linalg.norm(hand - self._anchor, axis=-1).mean() / hand_size(hand)
        )
        if time < self._ready_at or not drift < _STEADY_DRIFT:
            self._anchor, self._steady_since = hand, time
        self.progress = min(1, (time - self._steady_since) / _STEADY_SECONDS)
        if self.progress == 1:
            is_pair = are_together(status.points)
            self.signs.append(Landmarks.from_still(status.points) if is_pair else Landmarks.from_hand(hand))
            self._ready_at = time + _PAUSE_SECONDS
