"""Recording one take from a camera or a short video: a burst of stills, or a clip."""

import hashlib
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from handspan.datasets.pixels import signer_crops, store_crops
from handspan.datasets.store import SCOPES, Dataset, Kind
from handspan.datasets.writer import DatasetWriter, writable_folder
from handspan.errors import HandspanError
from handspan.labels import checked_label
from handspan.landmarks import DEFAULT_TRACKER, Landmarks, Points, open_tracker
from handspan.media import is_picture, read_picture, read_video

_STILL_INTERVAL = 0.1
_SHORTEST_INTERVAL = 0.015  # so that a take's length also limits its size
_KEPT_SIDE = 360
MAX_TAKE_SECONDS = 60


@dataclass(frozen=True)
class TakePlan:
    dataset: str
    kind: Kind
    label: str
    signer: str = ""
    countdown: float = 3
    seconds: float = 3
    keeps_frames: bool = False  # small crops of a clip, for models that read pixels

    def __post_init__(self) -> None:
        writable_folder(self.dataset)
        checked_label(self.label)


class Take:
    """Feed it tracked frames until it `is_over`, then save it. Its samples stay on one side of every split."""

    def __init__(self, plan: TakePlan, name: str = "") -> None:
        self.plan, self.name = plan, name or uuid.uuid4().hex[:12]
        self.elapsed = -plan.countdown  # negative during the countdown
        self._start: float | None = None
        self._times: list[float] = []
        self._points: list[Points] = []
        self._frames: list[np.ndarray] = []

    @property
    def is_over(self) -> bool:
        return self.elapsed >= self.plan.seconds

    def feed(self, points: Points, pixels: np.ndarray, time: float) -> None:
        self._start = time + self.plan.countdown if self._start is None else self._start
        self.elapsed = time - self._start
        interval = _STILL_INTERVAL if self.plan.kind == "still" else _SHORTEST_INTERVAL
        is_too_soon = self._times and self.elapsed - self._times[-1] < interval
        if 0 <= self.elapsed < self.plan.seconds and not is_too_soon:
            self._times.append(self.elapsed)
            self._points.append(points)
            if self.plan.keeps_frames and self.plan.kind == "clip":
                step = max(1, len(pixels) // _KEPT_SIDE)
                self._frames.append(pixels[::step, ::step].copy())

    def recorded(self) -> Landmarks:
        recorded = Landmarks(np.array(self._points), np.array(self._times, np.float32))
        if not len(recorded) or not recorded.has_hand.any():
            raise HandspanError("No hand was seen, so nothing was saved; keep your hand inside the picture.")
        return recorded

    def save(self) -> int:
        """Returns how many samples it added."""
        plan, take, recorded = self.plan, self.name, self.recorded()
        samples = (
            [recorded] if plan.kind == "clip" else [*map(Landmarks.from_still, recorded.points[recorded.has_hand])]
        )
        with DatasetWriter(plan.dataset, plan.kind) as writer:
            if earlier := next((s for s in Dataset(writer.folder).samples if s.take == take), None):
                raise HandspanError(f"This is saved already, as {earlier.label}; Browse can relabel it.")
            for sample in samples:
                key = uuid.uuid4().hex[:20]
                if self._frames:
                    store_crops(writer.folder, key, signer_crops(sample, zip(self._times, self._frames, strict=True)))
                writer.add(sample, plan.label, key, DEFAULT_TRACKER, plan.signer, take=take, source=f"take {take}")
        return len(samples)


def record_file(path: Path, plan: TakePlan) -> int:
    """Save a whole photo or video as one take. Returns how many samples it added."""
    with path.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()[:12]
    take = Take(replace(plan, countdown=0, seconds=MAX_TAKE_SECONDS), digest)
    with open_tracker(SCOPES[plan.kind]) as tracker:
        if not is_picture(path):
            for time, pixels in read_video(path):
                take.feed(tracker.track(pixels, time), pixels, time)
                if take.is_over:
                    raise HandspanError(f"The video is longer than the limit of {MAX_TAKE_SECONDS} seconds for a take.")
        elif plan.kind == "still":
            pixels = read_picture(path)
            take.feed(tracker.find(pixels), pixels, 0)
        else:
            raise HandspanError("A moving sign needs a video, not a picture.")
    return take.save()
