from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from handspan.errors import HandspanError, TooLarge
from handspan.media.endings import stops_midway
from handspan.media.frames import Frame, IncompleteVideo, Pixels, open_file
from handspan.media.pictures import has_picture_format, read_animation

# Plain containers only: FFmpeg would follow a playlist to other files and hosts.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,ivf,yuv4mpegpipe"
# These state no length, and their clocks may jump, as where two recordings were joined.
_BROADCAST_CONTAINERS = ("mpegts", "mpeg")
_LONGEST_BROADCAST_GAP_SECONDS = 2
# Up to 1080p, scaling a frame down would cost more than it saves.
_UNSCALED_SIDE = 1920
MAX_VIDEO_MEGAPIXELS = 40  # 8K is 33
# A decoder keeps up to 16 earlier frames, but H.264 and HEVC allow only about 6 of the largest size.
_KEPT_FRAMES, _MOST_KEPT_PIXELS = 18, 8 * MAX_VIDEO_MEGAPIXELS * 1_000_000
_CONVERTING_BYTES = 50_000_000
# PyAV 18 fails on a title that is not UTF-8 unless told otherwise. 19 never does, and has no such argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
_DAMAGED = "The video is damaged or cut short."


def read_video(path: Path, max_side: int = _UNSCALED_SIDE) -> Iterator[Frame]:
    """Every frame, upright and no larger than `max_side`, one at a time, at rising times.

    A file that is cut short or damaged gives the frames that it has, and then raises IncompleteVideo.
    """
    if has_picture_format(path):
        yield from read_animation(path, max_side)
        return
    with _opened(path) as container:
        stream = _video_stream(container)
        decoder, clock, screen = _Decoder(container, stream), _Clock(container, stream), _Screen(stream, max_side)
        try:
            for frame in decoder.frames():
                yield Frame(clock.time_of(frame), screen.show(frame))
        except av.FFmpegError as error:
            raise HandspanError(_DAMAGED) from error
        if clock.time < 0:
            raise HandspanError(_DAMAGED)
        stated = _stated_seconds(container, stream)
        is_short = stated - max(decoder.reached, clock.time) > max(0.5, 0.02 * stated)
        with open_file(path) as file:
            if is_short or decoder.has_broken_end or stops_midway(file, container.format.name):
                raise IncompleteVideo.cut(clock.time)
        if decoder.has_gaps:
            raise IncompleteVideo("Part of the video is damaged, and its frames are missing.")


def stated_duration(path: Path) -> float:
    """In seconds, from the header alone. A browser's recording or an animation states none, which gives 0."""
    if has_picture_format(path):
        return 0
    with _opened(path) as container:
        return _stated_seconds(container, _video_stream(container))


def video_bytes(path: Path) -> int:
    with _opened(path) as container:
        codec = _video_stream(container).codec_context
        bytes_per_pixel = 1 + (codec.format.padded_bits_per_pixel if codec.format else 48) / 8  # with motion vectors
        kept = min(_KEPT_FRAMES * codec.width * codec.height, _MOST_KEPT_PIXELS)
        return round(kept * bytes_per_pixel) + _CONVERTING_BYTES


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    with open_file(path) as file:
        try:
            container = av.open(file, "r", options={"format_whitelist": _CONTAINERS}, **_ANY_METADATA)
        except (av.FFmpegError, OSError) as error:
            raise HandspanError("This is not a picture or a video, or it is damaged or cut short.") from error
        with container:
            yield container


def _video_stream(container: InputContainer) -> av.VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams or streams[0].codec_context is None:
        raise HandspanError("The file has no video track that can be decoded.")
    codec = streams[0].codec_context
    if codec.width * codec.height > MAX_VIDEO_MEGAPIXELS * 1e6:
        raise TooLarge(f"The video's frames are larger than the limit of {MAX_VIDEO_MEGAPIXELS} megapixels.")
    codec.options = {"max_pixels": str(MAX_VIDEO_MEGAPIXELS * 1_000_000)}  # later frames may be larger than the first
    return streams[0]


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    if container.format.name in _BROADCAST_CONTAINERS:
        return 0
    if container.format.name == "avi" and stream.time_base:
        return stream.frames * float(stream.time_base)  # its duration is scaled to the bytes present
    return (container.duration or 0) / av.time_base


class _Decoder:
    """Decodes whatever can be decoded, as a player does, and notes what could not."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.reached = 0.0  # by any track: sound may go on after the last picture
        self.has_gaps = self.has_broken_end = False

    def frames(self) -> Iterator[av.VideoFrame]:
        has_begun = False  # a broadcast may start between two key frames
        for packet in self._packets():
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                self.has_gaps |= has_begun
                self.has_broken_end = True
                continue
            has_begun |= bool(frames)
            if packet is None:
                self.has_broken_end |= any(frame.is_corrupt for frame in frames)
            yield from frames

    def _packets(self) -> Iterator[av.Packet | None]:
        """The video's own, and last None, which draws out the frames that the decoder still holds."""
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    self.reached = max(self.reached, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
                if packet.size and packet.stream.index == self._stream.index:
                    self.has_broken_end = packet.is_corrupt
                    yield packet
        except (av.FFmpegError, OSError):
            self.has_broken_end = True
        yield None


class _Clock:
    """Turns a file's time stamps into seconds that start at 0 and always rise."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._interval = 1 / float(stream.guessed_rate or 30)
        self._time_base = float(stream.time_base or 0)
        self._is_unordered = container.format.name == "avi"  # it stamps frames in the order of their storage
        self._may_jump = container.format.name in _BROADCAST_CONTAINERS
        self._origin: float | None = None
        self.time = -self._interval

    def time_of(self, frame: av.VideoFrame) -> float:
        step = self._interval
        if frame.pts is not None and self._time_base:
            stamp = frame.pts * self._time_base
            if self._origin is None or self._is_new_recording(stamp - self._origin - self.time):
                self._origin = stamp - self.time - self._interval
            step = stamp - self._origin - self.time
        # Some encoders repeat a stamp.
        self.time = max(0.0, self.time + (step if step > 1e-6 else self._interval / 100))
        return self.time

    def _is_new_recording(self, step: float) -> bool:
        has_gone_back = step < -2.5 * self._interval and not self._is_unordered
        return has_gone_back or (self._may_jump and step > _LONGEST_BROADCAST_GAP_SECONDS)


class _Screen:
    """Shows frames as a player does: with square pixels, and turned or flipped by the file's display matrix."""

    def __init__(self, stream: av.VideoStream, max_side: int) -> None:
        self._pixel_aspect, self._max_side = float(stream.sample_aspect_ratio or 1), max_side
        self._converter = VideoReformatter()
        self._matrix: list[int] = []

    def show(self, frame: av.VideoFrame) -> Pixels:
        width = frame.width * self._pixel_aspect
        shrink = min(1, self._max_side / max(width, frame.height))
        size = {"width": max(1, round(width * shrink)), "height": max(1, round(frame.height * shrink))}
        pixels: np.ndarray = self._converter.reformat(frame, format="rgb24", threads=1, **size).to_ndarray()
        if not self._matrix:
            stated = frame.side_data.get("DISPLAYMATRIX")
            self._matrix = np.frombuffer(bytes(stated), np.int32).tolist() if stated else [1, 0, 0, 0, 1]
        # A stored point (x, y) is shown at (ax + cy, bx + dy).
        a, b, _, c, d = self._matrix[:5]
        if abs(b) > abs(a):
            pixels, a, d = cv2.transpose(pixels), c, b
        if a < 0 or d < 0:
            pixels = cv2.flip(pixels, -1 if a < 0 and d < 0 else int(a < 0))
        return np.ascontiguousarray(pixels, dtype=np.uint8)
