"""A stream of whole-body frames to words. A sign lasts from when raised hands move until they drop or keep still."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import body_frame, raised_hands
from handspan.landmarks.points import both_hands, is_present
from handspan.recognition.classifier import Classifier
from handspan.recognition.results import Guess, Segment, Status

# After this long with the hands down, or still, the word is written. If they move again before the sign
# has closed, it was only a pause, and the word is read again.
_DOWN_SECONDS, _STILL_SECONDS = 0.15, 0.3
_CLOSED_DOWN_SECONDS, _CLOSED_STILL_SECONDS = 0.3, 0.9
_SHORTEST, _LONGEST = 0.25, 8.0
_MOTION_WINDOW = 0.2
_LEAST_MOTION = 0.05  # shoulder widths within that window
# A video this short that shows raised hands is one sign, even if they barely move.
_ONE_SIGN_SECONDS = 3.0
_KEPT_HEIGHT = 224


class _Frame(NamedTuple):
    time: float
    points: Points
    raised: np.ndarray
    pixels: np.ndarray | None


class SignDecoder:
    is_between_words = True

    def __init__(self, classifier: Classifier) -> None:
        self.segments: list[Segment] = []
        self.closed_sign: Landmarks | None = None  # set for the one frame in which a sign closes
        self._classifier = classifier
        self._frames: deque[_Frame] = deque()
        self._began = self._raised_at = self._moved_at = -math.inf
        self._start: float | None = None
        self._read_until = -math.inf
        self._is_written = self._follows_a_sign = False
        self._guess: Guess | None = None
        self._sign: Landmarks | None = None

    def feed(self, points: Points, time: float, pixels: np.ndarray | None = None) -> Status:
        self.closed_sign = None
        raised = self._remember(points, time, pixels)
        if raised.any():
            self._raised_at = time
            if self._is_moving():
                self._moved_at = time
                if self._start is None:
                    self._start = self._rise_before(time)
        if self._start is not None:
            down, still = time - self._raised_at, time - self._moved_at
            is_over = down >= _CLOSED_DOWN_SECONDS or still >= _CLOSED_STILL_SECONDS or time - self._start > _LONGEST
            if is_over or down >= _DOWN_SECONDS or (still >= _STILL_SECONDS - _MOTION_WINDOW / 2):
                self._read(has_dropped=down > 0)
            if is_over:
                self._close()
        self._follows_a_sign &= time - self._raised_at < _CLOSED_DOWN_SECONDS
        if self._start is not None and self._read_until < self._moved_at:
            return Status(points, "signing")
        if self._guess and time - self._read_until < 2:
            return Status(points, "written" if self._guess.is_known else "unknown", self._guess, 1)
        return Status(points, "resting" if is_present(both_hands(points)).any() else "no hand")

    def finish(self) -> Guess | None:
        """Read a sign that the stream ended in. Returns the last guess, known or not."""
        is_short = bool(self._frames) and self._frames[-1].time - self._began <= _ONE_SIGN_SECONDS
        if self._guess is None and is_short and self._raised_at > -math.inf:
            self._start, self._moved_at = self._began, self._frames[-1].time
            self._read(has_dropped=False, shortest=0)
        elif self._start is not None:
            self._read(has_dropped=False)
        elif self._guess is None and (rest := self._between(-math.inf, math.inf)) and rest.has_hand.any():
            guess = self._classifier.read(rest, self._pixels())
            self._guess = Guess(guess.probabilities, False, guess.description)
        self._close()
        return self._guess

    def _remember(self, points: Points, time: float, pixels: np.ndarray | None) -> np.ndarray:
        if not self._frames:
            self._began = time
        if pixels is not None and self._classifier.model.network.reads_pixels:
            shrink = min(1, _KEPT_HEIGHT / min(pixels.shape[:2]))
            pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        else:
            pixels = None
        self._frames.append(_Frame(time, points, raised_hands(points), pixels))
        while self._frames[0].time < min(time - _ONE_SIGN_SECONDS, time if self._start is None else self._start):
            self._frames.popleft()
        return self._frames[-1].raised

    def _is_moving(self) -> bool:
        now = self._frames[-1]
        before = next((f for f in reversed(self._frames) if now.time - f.time >= _MOTION_WINDOW), self._frames[0])
        _, width = body_frame(Landmarks.from_still(now.points))
        shifts = np.linalg.norm(both_hands(now.points - before.points)[..., :2], axis=-1)[now.raised]
        # The upper quartile: fingers alone can make a sign, but one jittering point cannot.
        moved = np.nan_to_num(np.sort(shifts)[:, 15], nan=0).max() > _LEAST_MOTION * width
        return bool(moved or not before.raised.any())

    def _rise_before(self, time: float) -> float:
        """Where the movement that has just shown itself began."""
        return max(time - 1.5 * _MOTION_WINDOW, self._read_until + 1e-3)

    def _read(self, has_dropped: bool, shortest: float = _SHORTEST) -> None:
        assert self._start is not None
        if self._read_until >= self._moved_at:
            return
        self._read_until = end = min(self._raised_at, self._moved_at + _MOTION_WINDOW) if shortest else self._moved_at
        times = [frame.time for frame in self._frames if self._start <= frame.time <= end and frame.raised.any()]
        if not times or times[-1] - times[0] < shortest:
            return
        sign = self._between(times[0], times[-1])
        if sign is None or (has_dropped and self._only_lowers(sign)):
            return
        self._sign, self._guess = sign, self._classifier.read(sign, self._pixels())
        if self._is_written:
            self.segments.pop()
        self._is_written = self._guess.is_known
        if self._guess.label:
            self.segments.append(Segment(self._guess.label, times[0], times[-1], self._guess.confidence, self._guess.top))

    def _only_lowers(self, sign: Landmarks) -> bool:
        """Putting the hands down after a sign that has been read is no new sign."""
        return self._follows_a_sign and float(sign.times[-1] - sign.times[0]) < 1

    def _close(self) -> None:
        self.closed_sign, self._sign = self._sign, None
        self._start, self._is_written, self._follows_a_sign = None, False, True

    def _between(self, start: float, end: float) -> Landmarks | None:
        frames = [frame for frame in self._frames if start <= frame.time <= end]
        # float32 cannot hold a clock that has run for days, so a sign has its own.
        self._origin = frames[0].time if frames else 0
        times = np.array([frame.time - self._origin for frame in frames], np.float32)
        return Landmarks(np.stack([frame.points for frame in frames]), times) if frames else None

    def _pixels(self) -> list[tuple[float, np.ndarray]]:
        return [(frame.time - self._origin, frame.pixels) for frame in self._frames if frame.pixels is not None]
