"""Frames to landmarks. The only package that knows MediaPipe or OpenVINO, which load when a tracker opens."""

from handspan.landmarks.backends import DEFAULT_TRACKER, TRACKERS, checked_tracker, open_tracker
from handspan.landmarks.mediapipe_results import from_mediapipe
from handspan.landmarks.points import Landmarks, Points, Scope
from handspan.landmarks.tracker import ADVICE, Problem, Tracker

__all__ = [
    "ADVICE",
    "DEFAULT_TRACKER",
    "TRACKERS",
    "Landmarks",
    "Points",
    "Problem",
    "Scope",
    "Tracker",
    "checked_tracker",
    "from_mediapipe",
    "open_tracker",
]
