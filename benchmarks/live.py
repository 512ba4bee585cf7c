"""The live socket under load, and the live page in a browser. The clients share the server's cores."""

import asyncio
import json
import struct
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from websockets.asyncio.client import connect

from benchmarks.common import report
from tests.support import recordings, serving

SECONDS, FPS, IN_FLIGHT = 8, 30, 4


def as_jpegs(frames):
    return [
        cv2.imencode(".jpg", cv2.resize(pixels, (640, 480))[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
        for _, pixels in frames
    ]


async def visit(url, model, jpegs, seconds, offset=0):
    """As the page does it. Returns the delay of each frame that was read."""
    delays, waiting = [], 0
    async with connect(url, compression=None) as socket:
        await socket.send(json.dumps({"type": "open", "value": model}))
        await socket.recv(), await socket.recv()

        async def listen():
            nonlocal waiting
            async for text in socket:
                waiting -= 1
                if (reply := json.loads(text))["type"] == "frame":
                    delays.append(time.monotonic() - reply["time"])

        listener, start = asyncio.create_task(listen()), time.monotonic()
        for tick in range(round(seconds * FPS)):
            await asyncio.sleep(start + tick / FPS - time.monotonic())
            if waiting < IN_FLIGHT:
                waiting += 1
                await socket.send(struct.pack("<d", time.monotonic()) + jpegs[(offset + tick) % len(jpegs)])
        await asyncio.sleep(0.2)
        listener.cancel()
    return delays


async def _crowd(url, model, jpegs, count, seconds):
    return await asyncio.gather(*(visit(url, model, jpegs, seconds, 37 * index) for index in range(count)))


def visitors():
    spelling = as_jpegs(recordings.webcam_frames("david.mp4"))
    signing = as_jpegs(recordings.joined(recordings.clips_of_signer("11", 8))[0])
    with tempfile.TemporaryDirectory() as home, serving.server(Path(home)) as server:
        for model, jpegs, counts in (("asl-letters", spelling, (8, 24)), ("asl-words", signing, (4, 12))):
            asyncio.run(_crowd(server.socket_url, model, jpegs, 4, 2))
            for count in counts:
                each = asyncio.run(_crowd(server.socket_url, model, jpegs, count, SECONDS))
                report(
                    f"{count} visitors, {model}",
                    slowest_fps=min(map(len, each)) / SECONDS,
                    p95_ms=1000 * np.percentile(np.concatenate(each), 95),
                )


def page():
    with tempfile.TemporaryDirectory() as folder, serving.server(Path(folder)) as server:
        camera = recordings.as_camera(Path(folder, "david.mjpeg"), recordings.webcam_frames("david.mp4"))
        with serving.browser(camera) as chromium:
            demo = serving.open_demo(chromium, server.url)
            demo.evaluate(
                "delays = [];"
                "addEventListener('handspan:frame', e => delays.push(performance.now() - 1000 * e.detail.time))"
            )
            serving.part(demo, "start").click()
            demo.wait_for_timeout(2500)
            demo.evaluate("delays.length = 0")
            demo.wait_for_timeout(1000 * SECONDS)
            delays = demo.evaluate("delays")
            report(
                "the live page",
                fps=len(delays) / SECONDS,
                median_ms=np.median(delays),
                text=serving.part(demo, "text").inner_text(),
            )
