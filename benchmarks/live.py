"""The live socket under load, and the live page in a browser. The clients share the server's cores."""

import asyncio
import json
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
import psutil
from anyio.from_thread import start_blocking_portal
from websockets.asyncio.client import connect
from websockets.sync import client as sync

from benchmarks.common import report
from handspan.landmarks import open_tracker
from handspan.landmarks.activity import hands_by_prominence
from handspan.workers import core_count
from tests.support import recordings, serving, sockets

SECONDS, FPS, IN_FLIGHT = 8, 30, 3
_STARTS = 4  # places in a recording at which visitors begin


@cache
def footage(name):
    if name == "spelling":
        return [pixels for _, pixels in recordings.webcam_frames("david.mp4")]
    return [cv2.resize(pixels, (640, 480)) for _, pixels in recordings.joined(recordings.clips_of_signer("11", 4))[0]]


def _from_several_starts(frames):
    return [frames[start:] + frames[:start] for start in range(0, len(frames), -(-len(frames) // _STARTS))]


@cache
def as_jpegs(name):
    return _from_several_starts([sockets.jpeg(pixels) for pixels in footage(name)])


@cache
def as_video(name):
    return [sockets.vp8(frames) for frames in _from_several_starts(footage(name))]


def as_landmarks(name):
    """Each message as two pieces of text, between which its time goes."""
    with open_tracker() as tracker:
        hands = [hands_by_prominence(tracker.track(pixels, i / FPS))[0] for i, pixels in enumerate(footage(name))]
    results = [sockets.as_mediapipe(None if np.isnan(hand).any() else hand) for hand in hands]
    return _from_several_starts([sockets.landmarks_message("?", result).split('"?"') for result in results])


def _message(frame, now):
    return sockets.picture_message(now, frame) if isinstance(frame, bytes) else str(now).join(frame)


async def visit(url, model, frames, seconds, wait=0):
    """As the page does it. Returns the delay of each frame that was read."""
    delays, waiting, sent = [], 0, 0
    async with connect(url, compression=None, proxy=None) as socket:
        await socket.send(json.dumps({"type": "open", "value": model}))
        while json.loads(await socket.recv())["type"] != "opened":
            pass

        async def listen():
            nonlocal waiting
            async for text in socket:
                waiting -= (reply := json.loads(text))["type"] in ("frame", "dropped")
                if reply["type"] == "frame":
                    delays.append(time.monotonic() - reply["time"])

        listener, start = asyncio.create_task(listen()), time.monotonic() + wait
        for tick in range(round(seconds * FPS)):
            await asyncio.sleep(start + tick / FPS - time.monotonic())
            if waiting < IN_FLIGHT:
                # Video that is already encoded cannot skip a frame, so a visitor who has to wait goes on from there.
                waiting, sent = waiting + 1, sent + 1
                await socket.send(_message(frames[(sent - 1) % len(frames)], time.monotonic()))
        await asyncio.sleep(0.2)
        listener.cancel()
    return delays


def crowd(server, model, versions, count, seconds=SECONDS):
    async def together():
        visits = (
            visit(server.socket_url, model, versions[i % len(versions)], seconds, i / count / FPS) for i in range(count)
        )
        return await asyncio.gather(*visits)

    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    each = asyncio.run(together())
    return {
        "slowest_fps": min(map(len, each)) / seconds,
        "p95_ms": 1000 * np.percentile(np.concatenate(each), 95),
        "frames_per_cpu_second": sum(map(len, each)) / (sum(process.cpu_times()[:2]) - before),
    }


@contextmanager
def settled_server(checkout=None):
    """This checkout's or another's, once it has finished loading in the background."""
    code = {"PYTHONPATH": os.pathsep.join(f"{checkout}/{part}" for part in ("core", "apps"))} if checkout else {}
    with tempfile.TemporaryDirectory() as home, serving.server(Path(home), cwd=checkout, **code) as server:
        process = psutil.Process(server.process.pid)

        def is_loaded():
            before = process.threads()[0].user_time
            time.sleep(1.5)
            return process.threads()[0].user_time - before < 0.02

        serving.wait_until(is_loaded)
        yield server


def warm_up(server, model, frames):
    """Each reader's thread compiles a network of its own when it first needs one."""

    def read_all(_):
        with sync.connect(server.socket_url, proxy=None) as socket:
            sockets.open_model(socket, model)
            for index, frame in enumerate(frames):
                sockets.answer_to(socket, _message(frame, index / FPS))

    with ThreadPoolExecutor() as threads:
        list(threads.map(read_all, range(core_count())))


def _measure(server, model, versions, count):
    warm_up(server, model, versions[len(versions) // 2][:45])
    return crowd(server, model, versions, count)


def visitors():
    with settled_server() as server:
        for model, name, counts in (("asl-letters", "spelling", (16, 24)), ("asl-words", "signing", (4, 12))):
            for count in counts:
                report(f"{count} visitors, {model}", **_measure(server, model, as_video(name), count))
        report("64 landmark streams", **_measure(server, "asl-letters", as_landmarks("spelling"), 64))


def efficiency(checkout):
    """Against a checkout of 0.1.0, each with what its own page sends. Signing keeps the hands moving."""
    with settled_server(checkout) as old, settled_server() as new:
        for model, name, count in (
            ("asl-letters", "spelling", 16),
            ("asl-letters", "spelling", 4),
            ("asl-letters", "signing", 4),
            ("asl-words", "signing", 4),
        ):
            before, now = (
                _measure(server, model, versions, count)["frames_per_cpu_second"]
                for server, versions in ((old, as_jpegs(name)), (new, as_video(name)))
            )
            report(f"frames a CPU second, {count} {name}, {model}", before=before, now=now, times=now / before)


_WATCH = """
    seen = { delays: [], up: 0, down: 0 };
    addEventListener("handspan:frame", ({ detail }) => {
      seen.delays.push(performance.now() - 1000 * detail.time);
      seen.down += JSON.stringify(detail).length;
    });
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (data) { seen.up += data.length; send.call(this, data); };
"""


@contextmanager
def slow_link(port, kilobits, one_way_seconds=0.02):
    """A port that leads to `port` at that speed upwards, and queues what does not fit."""

    async def carry(reader, writer, rate):
        free_at = 0
        loop = asyncio.get_running_loop()
        while data := await reader.read(1500):
            free_at = max(free_at + 1e-6, loop.time()) + 8 * len(data) / rate
            loop.call_at(free_at + one_way_seconds, lambda data=data: writer.is_closing() or writer.write(data))
        loop.call_at(free_at + 2 * one_way_seconds, writer.close)

    async def join(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        with suppress(OSError, asyncio.CancelledError):
            await asyncio.gather(carry(reader, far_writer, 1000 * kilobits), carry(far_reader, writer, 1e9))

    with start_blocking_portal() as portal:
        link = portal.call(asyncio.start_server, join, "127.0.0.1", 0)
        yield link.sockets[0].getsockname()[1]
        portal.call(link.close)


def _watched(chromium, port):
    """The camera's second time round, when the rate has settled."""
    demo = serving.open_demo(chromium, f"http://127.0.0.1:{port}")
    demo.evaluate(f"() => {{ {_WATCH} }}")
    serving.part(demo, "start").click()
    demo.wait_for_timeout(6000)
    demo.evaluate("seen = { delays: [], up: 0, down: 0, since: performance.now() }")
    demo.wait_for_timeout(1000 * len(footage("spelling")) / FPS)
    seen, seconds = demo.evaluate("[seen, (performance.now() - seen.since) / 1000]")
    text = serving.part(demo, "text").inner_text()
    demo.close()
    return {
        "fps": len(seen["delays"]) / seconds,
        "median_ms": np.median(seen["delays"]),
        "kbit_up": seen["up"] / 125 / seconds,
        "kbit_down": seen["down"] / 125 / seconds,
        "text": text,
    }


def page(checkout=None):
    """In Chromium: on loopback, and through slow links with a round trip of 40 ms."""
    with tempfile.TemporaryDirectory() as folder, settled_server(checkout) as server:
        camera = recordings.as_camera(Path(folder, "david.mjpeg"), recordings.webcam_frames("david.mp4"))
        with serving.browser(camera) as chromium:
            report("the live page", **_watched(chromium, server.port))
            for kilobits in (1000, 250):
                with slow_link(server.port, kilobits) as port:
                    report(f"the live page at {kilobits} kbit/s", **_watched(chromium, port))


# The page's own listeners come first, so by now the text has been written; it is seen at the next paint.
_WATCH_LETTERS = """
    shown = [];
    let segments = [];
    addEventListener("handspan:frame", ({ detail: { text } }) => {
      if (!text) return;
      const now = (segments = [...segments.filter(({ start }) => start < text.since), ...text.segments]);
      requestAnimationFrame(() => shown.push([performance.now() / 1000, now]));
    });
"""
_SAME_LETTER_SECONDS = 0.15  # by which revising a word may move a letter's start


def _letter_delays(shown):
    """From the camera's frame in which a letter starts, until it is on the page for good."""
    delays = []
    for final in shown[-1][1]:

        def is_there(change, final=final):
            starts = [segment["start"] for segment in change[1] if segment["label"] == final["label"]]
            return any(abs(start - final["start"]) < _SAME_LETTER_SECONDS for start in starts)

        *_, (since, _) = takewhile(is_there, reversed(shown))
        delays.append(since - final["start"])
    return delays


def letters(seconds=25):
    """A letter's delay on the page: `david.mp4` as it is, and at four times its speed, which is a fluent pace."""
    frames = recordings.webcam_frames("david.mp4")
    with tempfile.TemporaryDirectory() as folder, settled_server() as server:
        warm_up(server, "asl-letters", sockets.vp8([pixels for _, pixels in frames[60:70]]))
        for speed in (1, 4):
            rest = [(frames[-1][0] / speed + later, frames[0][1]) for later in (0.03, 1.5)]  # so that each word ends
            quickened = [(time / speed, pixels) for time, pixels in frames]
            camera = recordings.as_camera(Path(folder, f"{speed}.mjpeg"), quickened + rest)
            with serving.browser(camera) as chromium:
                demo = serving.open_demo(chromium, server.url)
                demo.evaluate(f"() => {{ {_WATCH} {_WATCH_LETTERS} }}")
                serving.part(demo, "start").click()
                demo.wait_for_timeout(1000 * float(seconds))
                delays = 1000 * np.array(_letter_delays(demo.evaluate("shown")))
                report(
                    f"a letter's delay at {speed}x",
                    letters=len(delays),
                    median_ms=np.median(delays),
                    ninth_decile_ms=np.quantile(delays, 0.9),
                    longest_ms=delays.max(),
                    frame_median_ms=np.median(demo.evaluate("seen.delays")),
                    text=serving.part(demo, "text").inner_text(),
                )
