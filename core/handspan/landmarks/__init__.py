"""Frames to landmarks. The only package that knows MediaPipe or OpenVINO, which load when a tracker opens."""

from handspan.landmarks.backends import DEFAULT_TRACKER, TRACKERS, checked_tracker, open_tracker
from handspan.landmarks.mediapipe_results import from_mediapipe
from handspan.landmarks.points import Landmarks, Points, Scope
from handspan.landmarks.tracker import Tracker

__all__ = [
    "DEFAULT_TRACKER",
    "TRACKERS",
    "Landmarks",
    "Points",
    "Scope",
    "Tracker",
    "checked_tracker",
    "from_mediapipe",
    "open_tracker",
]
