"""Resident memory over long use, and at ten times our data."""

import asyncio
import io
import json
import logging
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from socket import SHUT_RDWR

import av
import cv2
import httpx
import numpy as np
import psutil
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.common import report
from benchmarks.live import footage, settled_server, visit, warm_up
from handspan import Recognizer
from handspan.datasets.examples import Example, examples_to_json
from handspan.landmarks import Landmarks, open_tracker
from handspan_apps import limits as most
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


def _under_cap(server, what, jobs, attempt):
    """`attempt(index)` from `jobs` threads at once, and how the server answered."""
    peak = before = megabytes(server.process.pid)
    with ThreadPoolExecutor(jobs) as threads:
        attempts = [threads.submit(attempt, index) for index in range(jobs)]
        while wait(attempts, 0.02).not_done:
            peak = max(peak, megabytes(server.process.pid))
    assert server.request("/api/models")[0] == 200
    assert "MemoryError" not in server.log, server.log
    answers = Counter(str(attempt.result()) for attempt in attempts)
    report(what, before_mb=before, peak_mb=peak, after_mb=megabytes(server.process.pid), answers=answers)


def _posted(url, **request):
    try:
        return httpx.post(url, trust_env=False, timeout=280, **request).status_code
    except httpx.TransportError:
        return "cut off"  # refused while it was still sending


def _all_send(server, what, count, messages):
    """Every socket stays open until all have had their answers."""
    together = threading.Barrier(count)

    def attempt(index):
        with connect(server.socket_url, compression=None, proxy=None, max_size=None, open_timeout=120) as socket:
            try:
                sockets.open_model(socket, "asl-words")
                for message in messages:
                    socket.send(message)
                socket.send('{"type": "stop"}')  # which waits for all before it
                socket.send('{"type": "ping"}')
                replies = takewhile(lambda reply: reply["type"] != "pong", iter(lambda: sockets.reply(socket), None))
                return [None, *(reply["message"] for reply in replies if "message" in reply)][-1] or "taken"
            except ConnectionClosed as closed:
                return closed.rcvd.reason if closed.rcvd else "cut off"
            finally:
                together.wait()

    _under_cap(server, what, count, attempt)


@contextmanager
def _capped_server():
    """It may take only 2 GB more than it has at rest. Linux only."""
    with settled_server() as server:
        warm_up(server, "asl-words", sockets.vp8(footage("signing")[30:33]))
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + 2048 * most.MEGABYTE] * 2)
        yield server


def _lists(size):
    return "[" + "[]," * (size // 3 - 100) + "[]]"  # the JSON that takes most memory for its length


def request_limits():
    """Each at its worst, and from many visitors at once."""
    megabyte, pixels = most.MEGABYTE, footage("signing")[30]
    with tempfile.TemporaryDirectory() as folder, _capped_server() as server:
        api = f"{server.url}/api/recognize"

        def uploads(what, count, file):
            _under_cap(server, what, count, lambda _: _posted(api, files={"file": file.open("rb")}))

        Image.new("RGBA", (10_400, 10_480), (90, 80, 70, 200)).save(png := Path(folder, "large.png"), compress_level=1)
        uploads("4 pictures of 109 megapixels", 4, png)
        huge = cv2.resize(pixels, (7680, 4320))
        uploads("4 videos in 8K", 4, recordings.write_video(Path(folder, "8k.mp4"), [(i / 30, huge) for i in range(4)]))
        with (junk := Path(folder, "junk")).open("wb") as file:
            file.truncate(most.MAX_UPLOAD_MEGABYTES * megabyte)
        uploads("2 files of 500 MB", 2, junk)

        as_json = {"headers": {"content-type": "application/json"}}

        def landmarks(what, unused):
            body = f'{{"aspect":1,"result":{{"landmarks":[],"unused":{unused}}}}}'
            _under_cap(server, what, 8, lambda _: _posted(f"{api}/landmarks", content=body, **as_json))

        landmarks("8 x 16 MB of lists, as landmarks", _lists(most.MAX_LANDMARKS_MEGABYTES * megabyte))
        objects = '{"ab":"cd"},' * (most.MAX_LANDMARKS_VALUES // 2 - 9)
        landmarks("8 x the most values, as landmarks", f"[{objects}0]")
        call = json.dumps({"data": [None, "asl-letters", "x" * most.MAX_REQUEST_MEGABYTES * megabyte]})
        gradio = f"{server.url}/gradio_api/call/recognize"
        _under_cap(server, "16 requests of 40 MB", 16, lambda _: _posted(gradio, content=call, **as_json))
        lists = _lists(most.MAX_REQUEST_MEGABYTES * megabyte)
        urls = [gradio, f"{server.url}/handspan/taught"]
        _under_cap(server, "4 x 40 MB of lists", 4, lambda i: _posted(urls[i % 2], content=lists, **as_json))


def socket_limits():
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # it reports being cut off in the middle of a message
    megabyte, pixels = most.MEGABYTE, footage("signing")[30]
    with _capped_server() as server:
        longest = most.MAX_MESSAGE_MEGABYTES * megabyte
        text = json.dumps({"type": "load", "value": "x" * (longest - 100)})

        def leave_at_once(_):
            for _ in range(100):
                with connect(server.socket_url, compression=None, proxy=None) as socket:
                    socket.send(text)
                    sockets.reply(socket)
                    socket.socket.shutdown(SHUT_RDWR)  # with no goodbye
            return "left"

        _under_cap(server, "400 sockets in turn, cut off after 3 MB", 4, leave_at_once)
        _all_send(server, "96 sockets, messages of 3 MB", most.MAX_VISITORS, [text] * 2)
        _all_send(server, "8 sockets, 3 MB of lists", 8, [_lists(longest)])
        _all_send(server, "32 sockets, messages of 15 MB", 32, ["x" * 15 * megabyte])
        full_hd = sockets.vp8([cv2.resize(pixels, (1920, 1080))] * 4)
        frames = [sockets.picture_message(index / 30, frame) for index, frame in enumerate(full_hd)]
        _all_send(server, "40 cameras in 1080p", most.MAX_CAMERAS + 8, frames)
        with open_tracker("body") as tracker:
            clip = tracker.track_clip((index / 60, frame) for index, frame in enumerate(footage("signing")[20:50]))
        long = Landmarks(np.tile(clip.points, (16, 1, 1)), np.arange(480, dtype=np.float32) / 60)
        taught = json.dumps({"type": "load", "value": examples_to_json([Example("long", long)])})
        _all_send(server, "8 visitors, 8,640 taught frames each", 8, [taught] * 18)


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
