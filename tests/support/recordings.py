"""Real recordings, which are kept beside the project and never in it, and videos made from them."""

import csv
import os
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from handspan.landmarks import Landmarks
from handspan.media import read_video

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("HANDSPAN_RECORDINGS", ROOT.parent / "shared" / "data"))
PHOTOS, TABLES, VIDEOS = (DATA / "letters" / name for name in ("photos", "tables", "videos"))
WLASL, KARSL, FORMATS = DATA / "words" / "wlasl100", DATA / "words" / "karsl6", DATA / "formats"


def photos(source, letter):
    return sorted((PHOTOS / source / letter).glob("*.jpg"))


@cache
def non_letters(part):
    """(shape, photo) of hands that make no letter, cut from the word videos. The shapes are model-labelled."""

    def photo(row):
        frames = read_video(DATA / "words" / row["video"])
        pixels = next(pixels for time, pixels in frames if time > float(row["seconds"]) - 0.002)
        x, y, side = (float(row[column]) * len(pixels) for column in ("x", "y", "side"))
        return cv2.getRectSubPix(pixels, (round(side), round(side)), (x, y))

    with Path(__file__).with_name("non_letters.csv").open(encoding="utf-8") as file:
        return [(row["shape"], photo(row)) for row in csv.DictReader(file) if row["part"] == part]


def write_video(path, frames, codec="libx264", rotation=0, options=None, format=None):
    """`frames` are (seconds, RGB). With a rotation they are stored turned, as a phone does it."""
    with av.open(str(path), "w", format=format, options=options or {}) as container:
        stream = None
        for time, pixels in frames:
            pixels = np.ascontiguousarray(np.rot90(pixels, -rotation // 90))
            if stream is None:
                speed = {
                    "libx264": {"preset": "ultrafast"},
                    "libvpx": {"deadline": "realtime", "cpu-used": "8", "b": "1500k"},
                }
                speed["libx265"] = {"preset": "ultrafast", "x265-params": "log-level=none"}
                stream = container.add_stream(codec, 30, speed.get(codec, {"b": "4000k"}))
                stream.height, stream.width = (side // 2 * 2 for side in pixels.shape[:2])
                stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
                stream.codec_context.time_base = Fraction(1, 30 if codec in ("mjpeg", "mpeg4") else 1000)
                if rotation:
                    stream.set_display_rotation(rotation)
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.time_base = stream.codec_context.time_base
            frame.pts = round(time / frame.time_base)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def as_camera(path, frames):
    """A file that Chromium can play as its camera, which it does at 30 frames a second."""
    frames = list(frames)
    times = np.array([time for time, _ in frames])
    ticks = np.arange(0, times[-1], 1 / 30)
    steady = ((tick, frames[np.searchsorted(times, tick + 1e-3) - 1][1]) for tick in ticks)
    return write_video(path, steady, "mjpeg", format="mjpeg")


def webcam_frames(name):
    """One of the screen recordings, cut down to a webcam's 640 by 480."""
    return [(time, np.ascontiguousarray(pixels[:, 107:747])) for time, pixels in read_video(VIDEOS / name, 854)]


def david_variants(folder):
    frames = list(read_video(VIDEOS / "david.mp4", 854))
    return {
        "as it is": VIDEOS / "david.mp4",
        "mirrored": write_video(folder / "mirrored.mp4", ((t, p[:, ::-1]) for t, p in frames)),
        "10 fps": write_video(folder / "slow.mp4", frames[::3]),
        "rotated by metadata": write_video(folder / "rotated.mov", frames, rotation=90),
        "a browser's WebM": write_video(folder / "live.webm", frames, "libvpx", options={"live": "1"}),
    }


def clips_of_signer(signer, count=None):
    """(word, file), evenly spread through the vocabulary."""
    with (WLASL / "metadata.csv").open(encoding="utf-8") as file:
        clips = [(row["label"], WLASL / row["file_name"]) for row in csv.DictReader(file) if row["signer"] == signer]
    return [clips[index * len(clips) // count] for index in range(count)] if count else clips


def joined(clips):
    """Their frames one after another at one size, and each clip's start and end."""
    frames, spans = [], []
    for _, file in clips:
        start = frames[-1][0] + 1 / 30 if frames else 0
        for time, pixels in read_video(file):
            wanted = 320 / 240 * len(pixels)
            margin = max(0, round((pixels.shape[1] - wanted) / 2))
            frames.append((start + time, cv2.resize(pixels[:, margin : pixels.shape[1] - margin], (320, 240))))
        spans.append((start, frames[-1][0]))
    return frames, spans


def takes(source):
    """label -> (frames, 21, 2), in recording order."""
    rows = {}
    with (DATA / "letters" / "motion" / f"{source}.csv").open(encoding="utf-8") as file:
        for label, _, *values in list(csv.reader(file))[1:]:
            rows.setdefault(label, []).append(np.array(values, np.float32).reshape(21, 2))
    return {label: np.stack(hands) for label, hands in rows.items()}


def played(recognizer, clip):
    """The reading of a tracked clip, frame by frame."""
    with recognizer.stream() as stream:
        for points, time in zip(clip.points, clip.times.tolist(), strict=True):
            stream.feed_points(points, time)
        return stream.finish()


def spell(recognizer, hands, fps):
    """The segments for a series of (21, 2) hands, with None for a frame without one."""
    with recognizer.stream() as stream:
        for index, hand in enumerate(hands):
            points = Landmarks.from_hand(np.zeros((21, 2)) if hand is None else hand).points[0]
            stream.feed_points(points * np.nan if hand is None else points, index / fps)
        return stream.finish()
