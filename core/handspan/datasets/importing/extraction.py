"""The work done for each entry, in a worker: files to landmarks."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from itertools import islice
from typing import Any

from handspan.datasets.importing.entries import TRACKED_CLIPS, Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.tracked_clips import read_parquet, read_pose
from handspan.errors import HandspanError
from handspan.landmarks import Landmarks, Scope, Tracker, open_tracker
from handspan.media import Frame, read_picture, read_video

MAX_CLIP_SECONDS = 120
_FRAME_FOLDER_FPS = 30


@cache
def _tracker(scope: Scope, name: str) -> Tracker:
    return open_tracker(scope, name)


def extract(entry: Entry, tracker: str) -> Landmarks | str:
    """The landmarks, or the reason why there are none."""
    try:
        if entry.kind == "still":
            with entry.files[0].on_disk() as path:
                landmarks = Landmarks.from_still(_tracker("hands", tracker).find(read_picture(path)))
        elif entry.files[0].suffix in TRACKED_CLIPS:
            with entry.files[0].on_disk() as path:
                landmarks = read_pose(path) if entry.files[0].suffix == ".pose" else read_parquet(path)
        else:
            landmarks = _tracker("body", tracker).track_clip(clip_frames(entry))
    except HandspanError as error:
        return str(error)
    return landmarks if landmarks.has_hand.any() else "No hand was found."


def clip_frames(entry: Entry) -> Iterator[Frame]:
    if entry.is_frame_folder:
        for number, file in enumerate(entry.files):
            with file.on_disk() as path:
                yield Frame(number / _FRAME_FOLDER_FPS, read_picture(path))
        return
    with entry.files[0].on_disk() as path:
        # Copies of WLASL are often cut to the sign already, and then end before the span that the index gives.
        for span in (entry.span, (0, None)):
            start = None
            for time, pixels in islice(read_video(path), *span):
                start = time if start is None else start
                if time - start > MAX_CLIP_SECONDS:
                    raise HandspanError(
                        f"The clip is longer than the limit of {MAX_CLIP_SECONDS} seconds for one sign."
                    )
                yield Frame(time - start, pixels)
            if start is not None:
                return


def media_record(entry: Entry) -> dict[str, Any] | None:
    """Enough to decode a clip's pixels again."""
    if entry.kind == "still" or not entry.files or entry.files[0].suffix in TRACKED_CLIPS:
        return None
    names = [file.inside for file in entry.files]
    return asdict(entry.files[0]) | {"inside": names, "span": entry.span, "frames": entry.is_frame_folder}


def recorded_frames(media: dict[str, Any]) -> Iterator[Frame]:
    files = tuple(File(media["root"], name, media["zipped"]) for name in media["inside"])
    return clip_frames(Entry("", "", files, span=tuple(media["span"]), is_frame_folder=media["frames"]))
