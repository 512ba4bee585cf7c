"""What a visitor sends on the live socket: landmarks in MediaPipe's form, JPEGs, or VP8 video."""

import io
import json
import struct
from fractions import Fraction

import av
import numpy as np
from PIL import Image

from tests.support.made import hand
from tests.support.serving import PATIENCE

ASPECT = 4 / 3


def as_mediapipe(points, aspect=ASPECT):
    """One hand's (21, 2) points in picture heights, or None, as JavaScript's HandLandmarker gives them."""
    if points is None:
        return {"landmarks": [], "handedness": []}
    return {
        "landmarks": [[{"x": x / aspect, "y": y, "z": 0.0, "visibility": 0} for x, y in points[:, :2].tolist()]],
        "handedness": [[{"categoryName": "Right", "score": 0.99}]],
    }


def spelling(word, fps=15):
    """(seconds, MediaPipe's result) of bundled hands that move from letter to letter, hold each, and then leave."""
    shapes, hands = [hand(letter) for letter in word], []
    for before, shape in zip([shapes[0], *shapes], shapes, strict=False):
        hands += [before + share * (shape - before) for share in np.linspace(0, 1, fps // 5)]
        hands += [shape] * round(0.8 * fps)
    return [(index / fps, as_mediapipe(points)) for index, points in enumerate([None, *hands, *[None] * fps])]


def landmarks_message(time, result):
    return json.dumps({"type": "landmarks", "time": time, "aspect": ASPECT, "result": result})


def picture_message(time, content):
    return struct.pack("<d", time) + content


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=80)
    return file.getvalue()


def vp8(frames, bitrate=400_000):
    """Each picture as the page sends it, less its time: one key frame, and then only differences."""
    codec = av.VideoCodecContext.create("libvpx", "w")
    codec.options = {"deadline": "realtime", "cpu-used": "8", "lag-in-frames": "0", "maxrate": str(bitrate)}
    codec.height, codec.width = frames[0].shape[:2]
    codec.pix_fmt, codec.time_base, codec.framerate = "yuv420p", Fraction(1, 30), Fraction(30)
    codec.bit_rate, codec.gop_size, codec.thread_count = bitrate, 10_000, 1
    packets = []
    for index, pixels in enumerate(frames):
        frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
        frame.pts = index
        packets += [b"VP80" + bytes(packet) for packet in codec.encode(frame)]
    return packets


def reply(socket, *types):
    """The next message, or the next of one of these types."""
    while (message := json.loads(socket.recv(PATIENCE)))["type"] not in (types or [message["type"]]):
        pass
    return message


def answer_to(socket, frame):
    socket.send(frame)
    return reply(socket, "frame", "dropped")


def open_model(socket, name="asl-letters"):
    socket.send(json.dumps({"type": "open", "value": name}))
    return reply(socket, "opened", "error")
