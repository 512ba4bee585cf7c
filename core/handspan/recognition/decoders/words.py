"""A stream of whole-body frames to words. A sign lasts from when raised hands move until they drop or keep still."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import cv2
import numpy as np

from handspan.landmarks import Landmarks, Points
from handspan.landmarks.activity import (
    FOLLOW_SECONDS,
    LEAD_IN_SECONDS,
    MOTION_SECONDS,
    have_moved,
    raised_hands,
    raised_wrists,
)
from handspan.landmarks.points import both_hands, is_present
from handspan.networks.tasks import WordDecoding
from handspan.recognition.classifier import Classifier
from handspan.recognition.results import Guess, Segment, Status

_SHOWN_SECONDS = 2.0
_KEPT_SIDE = 224


class _Frame(NamedTuple):
    time: float
    points: Points
    is_raised: bool
    pixels: np.ndarray | None


class WordDecoder:
    is_between_words = ends_at_cuts = True
    _start: float | None  # of the sign under way
    _follows_a_sign: bool  # the hands have stayed up since the last one

    def __init__(self, classifier: Classifier, settings: WordDecoding) -> None:
        self.segments: list[Segment] = []
        self._classifier, self._settings = classifier, settings
        self._guess: Guess | None = None
        self._read_until = -math.inf
        self._begin_shot()

    def feed(self, points: Points, time: float, pixels: np.ndarray | None = None) -> Status:
        closed = None
        if self._remember(points, time, pixels).is_raised:
            self._raised_at = time
            before = next(
                (frame for frame in reversed(self._frames) if time - frame.time >= MOTION_SECONDS), self._frames[0]
            )
            # While the hand is lost, it may well be moving.
            if have_moved(points, before.points) or not raised_hands(points).any():
                self._moved_at = time
                if self._start is None:
                    self._start = max(time - LEAD_IN_SECONDS, self._read_until + 1e-3)
        if self._start is not None:
            down, still = time - self._raised_at, time - self._moved_at
            is_over = (
                down >= self._settings.closed_down_seconds if down else still >= self._settings.closed_still_seconds
            ) or time - self._start > self._settings.longest_seconds
            if is_over or (down >= self._settings.down_seconds if down else still >= self._settings.still_seconds):
                self._read_movement(has_dropped=down > 0)
            if is_over:
                closed = self._close()
        self._follows_a_sign &= time - self._raised_at < self._settings.closed_down_seconds
        if self._start is not None and self._read_until < self._moved_at:
            return Status(points, "signing")
        if self._guess and time - self._read_until < _SHOWN_SECONDS:
            return Status(points, "written" if self._guess.is_known else "unknown", self._guess, 1, sign=closed)
        return Status(points, "resting" if is_present(both_hands(points)).any() else "no hand", sign=closed)

    def finish(self) -> Guess | None:
        if self._start is not None:
            self._read_movement(has_dropped=self._raised_at < self._frames[-1].time)
        if self._frames and not self._has_read:
            if self._frames[-1].time - self._began <= self._settings.one_sign_seconds and self._raised_at > -math.inf:
                self._read([frame for frame in self._frames if frame.is_raised])
            elif self._guess is None and _landmarks(self._frames).has_hand.any():
                self._guess = replace(self._classify(self._frames), is_known=False)
        self._begin_shot()
        return self._guess

    def _begin_shot(self) -> None:
        self._frames: deque[_Frame] = deque()
        self._began = self._raised_at = self._moved_at = -math.inf
        self._start = None
        self._sign: Landmarks | None = None
        self._is_written = self._follows_a_sign = self._has_read = False

    def _remember(self, points: Points, time: float, pixels: np.ndarray | None) -> _Frame:
        if not self._frames:
            self._began = time
        kept = None
        if pixels is not None and self._classifier.model.config.task.input.pixels:
            shrink = min(1, _KEPT_SIDE / min(pixels.shape[:2]))
            kept = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        is_raised = bool(raised_hands(points).any() or (raised_wrists(points).any() and self._had_hand(time)))
        self._frames.append(_Frame(time, points, is_raised, kept))
        while self._frames[0].time < min(
            time - self._settings.one_sign_seconds, time if self._start is None else self._start
        ):
            self._frames.popleft()
        return self._frames[-1]

    def _had_hand(self, time: float) -> bool:
        """A raised arm alone starts no sign, but it carries one on for a moment after the hand is lost."""
        recent = takewhile(lambda frame: time - frame.time < self._settings.lost_seconds, reversed(self._frames))
        return self._start is not None and any(raised_hands(frame.points).any() for frame in recent)

    def _read_movement(self, has_dropped: bool) -> None:
        assert self._start is not None
        if self._read_until >= self._moved_at:
            return
        self._read_until = min(self._raised_at, self._moved_at + FOLLOW_SECONDS)
        frames = [frame for frame in self._frames if self._start <= frame.time <= self._read_until and frame.is_raised]
        seconds = frames[-1].time - frames[0].time if frames else 0
        # Putting the hands down after a sign that has been read is no new sign.
        if has_dropped and self._follows_a_sign and seconds < self._settings.lowering_seconds:
            self._take_back()
        elif seconds >= self._settings.shortest_seconds:
            self._read(frames)

    def _read(self, frames: Sequence[_Frame]) -> None:
        self._take_back()
        self._sign, self._has_read = _landmarks(frames), True
        self._guess = guess = self._classify(frames)
        if guess.label:
            self.segments.append(Segment(guess.label, frames[0].time, frames[-1].time, guess.confidence, guess.top))
            self._is_written = True

    def _take_back(self) -> None:
        if self._is_written:
            self.segments.pop()
        self._is_written, self._sign = False, None

    def _classify(self, frames: Sequence[_Frame]) -> Guess:
        pixels = [(frame.time - frames[0].time, frame.pixels) for frame in frames if frame.pixels is not None]
        return self._classifier.read(_landmarks(frames), pixels)

    def _close(self) -> Landmarks | None:
        closed, self._sign = self._sign, None
        self._start, self._is_written, self._follows_a_sign = None, False, True
        return closed


def _landmarks(frames: Sequence[_Frame]) -> Landmarks:
    """From zero, since float32 cannot hold a clock that has run for days."""
    times = np.array([frame.time - frames[0].time for frame in frames], np.float32)
    return Landmarks(np.stack([frame.points for frame in frames]), times)
