from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from handspan.errors import HandspanError
from handspan.media.frames import Frame, Pixels, open_file

# Plain containers only: FFmpeg would follow a playlist to other files and hosts.
_CONTAINERS = "mov,matroska,avi,gif,mpegts,ogg,flv,asf"
# Up to 1080p, scaling a frame down would cost more than it saves.
_UNSCALED_SIDE = 1920
MAX_VIDEO_MEGAPIXELS = 40  # 8K is 33
_QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
# PyAV 18 fails on a title that is not UTF-8 unless told otherwise. 19 never does, and has no such argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_DAMAGED = "The video is damaged or cut short."


def read_video(path: Path, max_side: int = _UNSCALED_SIDE) -> Iterator[Frame]:
    """Every frame, upright and no larger than `max_side`, one at a time."""
    with _opened(path) as container:
        try:
            yield from _decode(container, max_side)
        except (av.FFmpegError, OSError) as error:
            raise HandspanError(_DAMAGED) from error


def stated_duration(path: Path) -> float:
    """In seconds, from the header alone. A browser's recording states none, which gives 0."""
    with _opened(path) as container:
        return (container.duration or 0) / av.time_base


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    with open_file(path) as file:
        try:
            container = av.open(file, "r", options={"format_whitelist": _CONTAINERS}, **_ANY_METADATA)
        except (av.FFmpegError, OSError) as error:
            raise HandspanError("This is not a picture or a video, or it is damaged or cut short.") from error
        with container:
            yield container


def _decode(container: InputContainer, max_side: int) -> Iterator[Frame]:
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams or streams[0].codec_context is None:
        raise HandspanError("The file has no video track that can be decoded.")
    stream = streams[0]
    if stream.codec_context.width * stream.codec_context.height > MAX_VIDEO_MEGAPIXELS * 1e6:
        raise HandspanError(f"The video's frames are larger than the limit of {MAX_VIDEO_MEGAPIXELS} megapixels.")
    pixel_aspect = float(stream.sample_aspect_ratio or 1)
    interval = 1 / float(stream.guessed_rate or 30)
    converter = VideoReformatter()
    first: float | None = None
    time, reached = -interval, 0.0
    # Every track counts towards `reached`: sound may go on after the last picture.
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        for frame in stream.decode(packet):
            if first is None:
                first = frame.time or 0.0
            # AVI stamps reordered frames out of order, and some encoders repeat a stamp.
            stamp = time + interval if frame.time is None else frame.time - first
            time = stamp if stamp > time else time + interval / 100
            yield Frame(time, _upright(frame, converter, pixel_aspect, max_side))
    if first is None or _ends_early(container, stream, max(reached, first + time)):
        raise HandspanError(_DAMAGED)


def _ends_early(container: InputContainer, stream: av.VideoStream, reached: float) -> bool:
    """FFmpeg ends a cut file quietly, so compare with the length in its header. Live WebM states none."""
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi" and stream.time_base:
        stated = float(stream.frames * stream.time_base)  # its duration is scaled to the bytes present
    return stated - reached > max(0.5, 0.02 * stated)


def _upright(frame: av.VideoFrame, converter: VideoReformatter, pixel_aspect: float, max_side: int) -> Pixels:
    width = frame.width * pixel_aspect
    shrink = min(1, max_side / max(width, frame.height))
    size = {"width": max(1, round(width * shrink)), "height": max(1, round(frame.height * shrink))}
    pixels: np.ndarray = converter.reformat(frame, format="rgb24", threads=1, **size).to_ndarray()
    if turns := round(frame.rotation / 90) % 4:
        pixels = cv2.rotate(pixels, _QUARTER_TURNS[turns])
    return np.ascontiguousarray(pixels, dtype=np.uint8)
