"""The live socket: JPEG frames up, JSON down. Frames are read in memory and never stored.

A visitor has at most one frame being read and one waiting, and a newer frame replaces the waiting one. So when
the server is busy the frame rate falls, and the delay does not grow.
"""

import asyncio
import json
import struct
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from handspan.errors import HandspanError
from handspan.workers import core_count
from handspan_apps import limits
from handspan_apps.demo.client import Client
from handspan_apps.demo.model_cache import ModelCache

_STAMP = struct.Struct("<d")  # before each JPEG: when it was taken, in seconds
_TRY_LATER, _REFUSED = 1013, 1008
_MOST_WAITING_COMMANDS = 8


class LiveServer:
    def __init__(self, models: ModelCache) -> None:
        self._models = models
        self._readers = ThreadPoolExecutor(core_count(), "live")
        self._visitors = 0

    async def connect(self, socket: WebSocket) -> None:
        await socket.accept()
        if self._visitors >= limits.MAX_VISITORS:
            return await socket.close(_TRY_LATER, f"The server is full, with {limits.MAX_VISITORS} visitors.")
        self._visitors += 1
        connection = _Connection(socket, Client(self._models), self._readers)
        tasks = [asyncio.create_task(job) for job in (connection.listen(), connection.answer())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            with suppress(WebSocketDisconnect, RuntimeError):  # Starlette's word for sending after a close
                done.pop().result()
        finally:
            self._visitors -= 1
            for task in tasks:
                task.cancel()
        return None


class _Connection:
    def __init__(self, socket: WebSocket, client: Client, readers: ThreadPoolExecutor) -> None:
        self._socket, self._client, self._readers = socket, client, readers
        self._waiting: deque[bytes] = deque()  # at most one frame; a deque, because two threads take from it
        self._commands: asyncio.Queue[str] = asyncio.Queue(_MOST_WAITING_COMMANDS)
        self._has_work = asyncio.Event()
        self._accepted: deque[float] = deque(maxlen=limits.MAX_FRAMES_PER_SECOND)

    async def listen(self) -> None:
        while True:
            try:
                async with asyncio.timeout(limits.IDLE_SECONDS):
                    message = await self._socket.receive()
            except TimeoutError:
                return await self._socket.close(reason="Nothing was sent for a while.")
            if message["type"] == "websocket.disconnect":
                return None
            if (frame := message.get("bytes")) is None:
                await self._commands.put(message["text"])
            elif not _STAMP.size < len(frame) <= limits.MAX_FRAME_BYTES:
                return await self._socket.close(
                    _REFUSED, f"A frame must be a JPEG under {limits.MAX_FRAME_BYTES:,} bytes."
                )
            elif self._is_too_fast():
                await self._send({"type": "dropped"})
            else:
                replaced = self._take_frame()
                self._waiting.append(frame)
                if replaced:
                    await self._send({"type": "dropped"})
            self._has_work.set()

    async def answer(self) -> None:
        loop = asyncio.get_running_loop()
        while await self._has_work.wait():
            self._has_work.clear()
            while not self._commands.empty():
                # Not on the readers' threads: loading a model must not hold up other visitors' frames.
                await self._reply(asyncio.to_thread(self._client.command, self._commands.get_nowait()), "error")
            if self._waiting:
                await self._reply(loop.run_in_executor(self._readers, self._read_newest), "dropped")

    def _take_frame(self) -> bytes | None:
        try:
            return self._waiting.pop()
        except IndexError:
            return None

    def _read_newest(self) -> list[dict[str, Any]]:
        """Chosen only now that a reader is free, so that the wait for one adds no delay."""
        frame = self._take_frame()
        return self._client.frame(frame[_STAMP.size :], *_STAMP.unpack_from(frame)) if frame else []

    def _is_too_fast(self) -> bool:
        now = time.monotonic()
        if len(self._accepted) == self._accepted.maxlen and now - self._accepted[0] < 1:
            return True
        self._accepted.append(now)
        return False

    async def _reply(self, work: Any, failure: str) -> None:
        try:
            messages = await work
        except HandspanError as error:
            messages = [{"type": failure, "message": str(error)}]
        for message in messages:
            await self._send(message)

    async def _send(self, message: dict[str, Any]) -> None:
        await self._socket.send_text(json.dumps(message, separators=(",", ":")))
