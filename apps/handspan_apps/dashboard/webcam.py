"""The dashboard's camera: WebRTC frames in, the same frames with a skeleton out, and takes saved on request."""

import json
import math
import os
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import av
import cv2
import numpy as np

from handspan.datasets import Kind
from handspan.datasets.recording import Take, TakePlan
from handspan.datasets.store import SCOPES
from handspan.errors import HandspanError
from handspan.landmarks import Points, Tracker, open_tracker
from handspan.landmarks.skeleton import LINES

_TEAL, _RED = (20, 184, 166), (239, 68, 68)


def ice_servers() -> list[dict[str, Any]]:
    """Always given to streamlit-webrtc, even when empty: without a list it asks outside hosts for one."""
    try:
        return list(json.loads(os.environ.get("HANDSPAN_ICE_SERVERS", "[]")))
    except (ValueError, TypeError) as error:
        raise HandspanError('HANDSPAN_ICE_SERVERS must be JSON, as in [{"urls": "turn:host"}].') from error


@cache
def _offer_loopback() -> None:
    """aioice leaves loopback out, so a machine with no network could not reach its own camera."""
    from aioice import ice

    others = ice.get_host_addresses
    ice.get_host_addresses = lambda use_ipv4, use_ipv6: ["127.0.0.1", *others(use_ipv4, use_ipv6)]


def webcam(recorder: "Recorder") -> bool:
    """Show the camera. Returns whether the user has switched it on."""
    from streamlit_webrtc import webrtc_streamer

    _offer_loopback()
    context = webrtc_streamer(
        key="webcam",
        rtc_configuration={"iceServers": ice_servers()},
        media_stream_constraints={"video": {"width": {"ideal": 640}, "height": {"ideal": 480}}, "audio": False},
        video_frame_callback=recorder.on_frame,
        media_toggle_controls=False,
    )
    return context.state.playing or context.state.signalling


class Recorder:
    """`on_frame` runs in WebRTC's thread; the page only starts a take and reads the rest."""

    def __init__(self) -> None:
        self.kind: Kind = "still"
        self.take: Take | None = None
        self.outcome, self.has_failed, self.takes_saved = "", False, 0
        self.wanted_since: float | None = None
        self._tracker: Tracker | None = None
        self._frame_at = -math.inf
        self._ending = threading.Lock()  # a take is saved or abandoned, not both

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self._frame_at < 2

    def begin(self, plan: Callable[[], TakePlan]) -> None:
        try:
            if not self.is_live:
                raise HandspanError("No video is arriving yet.")
            self.outcome, self.take = "", self.take or Take(plan())
        except HandspanError as error:
            self.outcome, self.has_failed = str(error), True

    def abandon_take(self) -> None:
        with self._ending:
            if take := self.take:
                self.outcome = f"The camera stopped during the take of {take.plan.label}, so it was not saved."
                self.take, self.has_failed = None, True

    def on_frame(self, frame: av.VideoFrame) -> av.VideoFrame:
        if not self.is_live:  # a take does not go on across a break in the video
            self.abandon_take()
        take = self.take
        self._frame_at = now = time.monotonic()
        scope = SCOPES[take.plan.kind if take else self.kind]
        if self._tracker is None or self._tracker.scope != scope:
            self._tracker = open_tracker(scope)
        pixels = np.ascontiguousarray(frame.to_ndarray(format="rgb24"), np.uint8)
        points = self._tracker.track(pixels, now)
        if take:
            take.feed(points, pixels, now)
            with self._ending:
                if take.is_over and take is self.take:
                    self.save(lambda: take.plan, lambda _: take.save())
                    self.take = None
        return av.VideoFrame.from_ndarray(_annotated(pixels, points, take), format="rgb24")

    def save(self, plan: Callable[[], TakePlan], store: Callable[[TakePlan], int]) -> None:
        try:
            self.outcome, self.has_failed = f"Saved {store(chosen := plan())} of {chosen.label}.", False
            self.takes_saved += 1
        except (HandspanError, OSError) as error:
            self.outcome, self.has_failed = str(error), True


def _annotated(pixels: np.ndarray, points: Points, take: Take | None) -> np.ndarray:
    """Mirrored, as people expect to see themselves."""
    picture, height = pixels.copy(), len(pixels)
    runs = (points[list(line), :2] for line in LINES if max(line) < len(points))
    lines = [(run * height).astype(np.int32) for run in runs if not np.isnan(run).any()]
    cv2.polylines(picture, lines, False, _TEAL, max(1, height // 160), cv2.LINE_AA)
    picture = cv2.flip(picture, 1)
    if take and take.elapsed < 0:
        cv2.putText(
            picture,
            str(math.ceil(-take.elapsed)),
            (height // 16, height // 4),
            0,
            height / 140,
            _RED,
            height // 60,
            cv2.LINE_AA,
        )
    elif take:
        cv2.circle(picture, (height // 12, height // 12), height // 28, _RED, -1, cv2.LINE_AA)
    return picture
