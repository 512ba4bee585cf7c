"""The work done for each entry, in a worker: files to landmarks."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from itertools import islice
from typing import Any

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File
from handspan.datasets.importing.formats import TRACKED_CLIPS, wlasl
from handspan.errors import HandspanError
from handspan.landmarks import Landmarks, open_tracker
from handspan.media import Frame, read_picture, read_video

MAX_CLIP_SECONDS = 120
_FRAME_FOLDER_FPS = 30
_tracker = cache(open_tracker)


def needs_tracking(entry: Entry) -> bool:
    return bool(entry.files) and entry.files[0].suffix not in TRACKED_CLIPS


def extract(entry: Entry, tracker: str) -> Landmarks | str:
    """The landmarks, or the reason why there are none."""
    try:
        if entry.kind == "clip" and needs_tracking(entry):
            return _tracker("body", tracker).track_clip(_clip_frames(entry))
        with entry.files[0].on_disk() as path:
            if entry.kind == "clip":
                return TRACKED_CLIPS[entry.files[0].suffix](path)
            return Landmarks.from_still(_tracker("hands", tracker).find(read_picture(path)))
    except HandspanError as error:
        return str(error)


def _clip_frames(entry: Entry) -> Iterator[Frame]:
    if entry.is_frame_folder:
        for number, file in enumerate(entry.files):
            with file.on_disk() as path:
                yield Frame(number / _FRAME_FOLDER_FPS, read_picture(path))
        return
    with entry.files[0].on_disk() as path:
        start = None
        for time, pixels in islice(read_video(path), *wlasl.span_to_cut(entry.span, read_video(path))):
            start = time if start is None else start
            if time - start > MAX_CLIP_SECONDS:
                raise HandspanError(f"The clip is longer than the limit of {MAX_CLIP_SECONDS} seconds for one sign.")
            yield Frame(time - start, pixels)


def media_record(entry: Entry) -> dict[str, Any] | None:
    """Enough to decode a clip's pixels again."""
    if entry.kind == "still" or not needs_tracking(entry):
        return None
    names = [file.inside for file in entry.files]
    return asdict(entry.files[0]) | {"inside": names, "span": entry.span, "frames": entry.is_frame_folder}


def recorded_frames(media: dict[str, Any]) -> Iterator[Frame]:
    files = tuple(File(media["root"], name, media["zipped"]) for name in media["inside"])
    return _clip_frames(Entry("", "", files, span=tuple(media["span"]), is_frame_folder=media["frames"]))
