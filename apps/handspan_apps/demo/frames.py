"""What a visitor sends for one moment of their camera: a JPEG, a frame of VP8 video, or MediaPipe's landmarks."""

import math
import struct
from typing import Any, Literal

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from handspan.errors import HandspanError
from handspan.landmarks import Points, from_mediapipe
from handspan.media import Pixels, read_picture
from handspan.media.pictures import MAX_SIDE
from handspan.validation import first_mistake
from handspan_apps import limits

STAMP = struct.Struct("<d")  # before each picture: when it was taken, in seconds
# Between the stamp and a frame of video, which does not itself say whether its black is 16 or 0.
VP8, FULL_RANGE_VP8 = b"VP80", b"VP8F"
_VIDEO_START = STAMP.size + len(VP8)
# MediaPipe's own clocks count milliseconds. Taken for seconds, they would put frames further apart than this.
SLOWEST_STEP = 4
NOT_SECONDS = "The frames' times must be in seconds, and these look like milliseconds."


class NeedsKeyFrame(HandspanError):
    """Each frame of a video builds on the one before, so after a gap nothing can be read until a whole one comes."""


class LandmarksMessage(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    type: Literal["landmarks"]
    time: float
    aspect: float = Field(description="The picture's width divided by its height.")
    mirrored: bool = False
    result: dict[str, Any]


def small_message(text: str) -> dict[str, Any]:
    """The fields of a text message, or none if it is too long to hold landmarks or is no JSON object."""
    try:
        content = from_json(text) if len(text) <= limits.MAX_LANDMARKS_BYTES else None
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def landmarks_in(content: dict[str, Any]) -> tuple[Points, float]:
    """A whole body's points, and their time."""
    try:
        message = LandmarksMessage.model_validate(content)
    except ValidationError as error:
        raise HandspanError(first_mistake(error.errors())) from error
    return from_mediapipe(message.result, message.aspect, message.mirrored, "body"), message.time


def is_video(frame: bytes) -> bool:
    return frame.startswith((VP8, FULL_RANGE_VP8), STAMP.size)


class PictureDecoder:
    """For one visitor's binary messages, in order, from one thread at a time."""

    def __init__(self) -> None:
        self._codec: av.VideoCodecContext | None = None
        self._converter = VideoReformatter()

    def read(self, frame: bytes) -> Pixels:
        if not is_video(frame):
            return read_picture(frame[STAMP.size :], max_megapixels=limits.MAX_FRAME_MEGAPIXELS)
        picture = self._decode(frame)
        levels = ColorRange.JPEG if frame.startswith(FULL_RANGE_VP8, STAMP.size) else ColorRange.MPEG
        picture = self._converter.reformat(picture, format="rgb24", src_color_range=levels, threads=1)
        pixels: np.ndarray = picture.to_ndarray()
        if (shrink := MAX_SIDE / max(pixels.shape)) < 1:
            size = [math.ceil(side * shrink) for side in pixels.shape[1::-1]]
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        return np.ascontiguousarray(pixels)

    def pass_over(self, frame: bytes) -> None:
        """A frame of video must be decoded even if nobody looks at it."""
        if is_video(frame):
            self._decode(frame)

    def forget(self) -> None:
        """After frames that were never decoded."""
        self._codec = None

    def _decode(self, frame: bytes) -> av.VideoFrame:
        packet = frame[_VIDEO_START:]
        codec, self._codec = self._codec, None  # until this frame has proved sound
        # RFC 6386, section 9.1: a key frame has its lowest bit clear, and states its size in 14 bits a side.
        if len(packet) >= 10 and not packet[0] & 1:
            width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", packet, 6))
            if width * height > limits.MAX_FRAME_MEGAPIXELS * 1e6:
                raise HandspanError(f"The frame is larger than the limit of {limits.MAX_FRAME_MEGAPIXELS} megapixels.")
            codec = av.VideoCodecContext.create("vp8", "r")
            codec.thread_count = 1  # more would hold frames back
        if codec is None:
            raise NeedsKeyFrame("The video must go on with a key frame.")
        try:
            (picture,) = codec.decode(av.Packet(packet))
        except (av.FFmpegError, ValueError) as error:
            raise NeedsKeyFrame("This is not a frame of VP8 video, or it is damaged.") from error
        self._codec = codec
        return picture
