"""Resident memory over long use, and at ten times our data."""

import asyncio
import io
import os
import subprocess
import tempfile
import time
from pathlib import Path

import av
import psutil

from benchmarks.common import report
from benchmarks.live import footage, settled_server, visit
from handspan import Recognizer
from tests.support import recordings, serving, sockets
from tests.support.made import COMMAND


def megabytes(process=None):
    return round(psutil.Process(process).memory_info().rss / 2**20)


def long_video():
    """30 minutes of `david.mp4` over and over, at 10 frames a second."""
    with tempfile.TemporaryDirectory() as folder:
        short = recordings.write_video(Path(folder, "short.mkv"), recordings.webcam_frames("david.mp4")[::3])
        with av.open(short) as source, av.open(Path(folder, "long.mkv"), "w") as long:
            stream = long.add_stream_from_template(source.streams.video[0])
            packets = [
                (bytes(packet), packet.pts, packet.is_keyframe, packet.time_base)
                for packet in source.demux()
                if packet.size
            ]
            for start in range(0, 1_800_000, 11_000):
                for content, time_stamp, is_keyframe, time_base in packets:
                    packet = av.Packet(content)
                    packet.pts = packet.dts = start + time_stamp
                    packet.stream, packet.is_keyframe, packet.time_base = stream, is_keyframe, time_base
                    long.mux(packet)
        by_minute = {}
        reading = Recognizer().recognize(
            Path(folder, "long.mkv"),
            lambda seconds: int(seconds // 60) in by_minute or by_minute.update({int(seconds // 60): megabytes()}),
        )
    report(
        "MB during a 30-minute video",
        **{f"minute_{m}": by_minute[m] for m in (1, 15, 29)},
        words=len(reading.text.split()),
        right=reading.text.split().count("DAVID"),
    )


def visits():
    video = sockets.vp8(footage("spelling")[60:70])

    async def ten(url):
        await asyncio.gather(*(visit(url, model, video, 0.3) for model in ["asl-letters", "asl-words"] * 5))

    with tempfile.TemporaryDirectory() as home, serving.server(Path(home)) as server:
        after = {}
        for done in range(10, 201, 10):
            asyncio.run(ten(server.socket_url))
            after[done] = megabytes(server.process.pid)
    report("the server's MB", **{f"after_{count}_visits": after[count] for count in (20, 100, 200)})


def _peak(*arguments, home):
    """Of the command and its workers together."""
    peak, started = 0, time.monotonic()
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | {"HANDSPAN_HOME": str(home)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as command:
        while command.poll() is None:
            try:
                peak = max(
                    peak,
                    sum(megabytes(member.pid) for member in [command, *psutil.Process(command.pid).children(True)]),
                )
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.2)
    assert command.returncode == 0
    return {"peak_mb": peak, "seconds": time.monotonic() - started}


def tenfold():
    """Copies of a tracked clip, each with its own ending. Tracking keeps one clip at a time, whatever their number."""
    from pose_format import Pose

    pose = Pose.read((recordings.FORMATS / "pose" / "mediapipe.pose").read_bytes())
    Pose(pose.header, pose.body[40:85]).write(content := io.BytesIO())  # as long as our clips are on average
    clip = content.getvalue()
    for count in (1_600, 16_000):
        with tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                (place := Path(folder, "clips", f"signer{index % 7}", f"sign{index % 502}")).mkdir(
                    parents=True, exist_ok=True
                )
                (place / f"{index}.pose").write_bytes(clip + index.to_bytes(4))
            report(f"import {count} clips", **_peak("import", Path(folder, "clips"), "--name", "many", home=folder))
            report(
                f"train on {count} clips",
                gigabytes_on_disk=Path(folder, "datasets/many/frames.f32").stat().st_size / 2**30,
                **_peak("train", "--data", "many", "--epochs", 1, home=folder),
            )
