"""Opening a tracker by name. Each loads its libraries only then."""

from threading import Thread

from handspan.errors import HandspanError
from handspan.landmarks.points import Scope
from handspan.landmarks.tracker import Tracker

TRACKERS = ("openvino", "mediapipe")
DEFAULT_TRACKER = "openvino"


def checked_tracker(name: str) -> str:
    if name.lower() not in TRACKERS:
        raise HandspanError(f"There is no tracker called {name!r}; choose {' or '.join(TRACKERS)}.")
    return name.lower()


def open_tracker(scope: Scope = "hands", name: str = DEFAULT_TRACKER) -> Tracker:
    if checked_tracker(name) == "openvino":
        from handspan.landmarks.fast import body_tracker, hand_tracker

        return hand_tracker.HandTracker() if scope == "hands" else body_tracker.BodyTracker()
    from handspan.landmarks import mediapipe_tracker

    return mediapipe_tracker.HandTracker() if scope == "hands" else mediapipe_tracker.BodyTracker()


def compile_ahead(scope: Scope, name: str = DEFAULT_TRACKER) -> None:
    """On another thread, which leaves this one free. The last needed go first, so that a tracker meets it halfway."""
    if checked_tracker(name) == "openvino":
        from handspan.landmarks.fast.networks import OF_SCOPE

        def compile_all() -> None:
            for network in reversed(OF_SCOPE[scope]):
                network.prepare()

        Thread(target=compile_all).start()
