"""The live socket: pictures or landmarks up, JSON down. Frames are read in memory and never stored.

Every frame gets one answer. Frames are read in order, but one that has waited gives way to a newer one. So when the
server is busy the frame rate falls, and the delay does not grow.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from pydantic_core import to_json
from starlette.websockets import WebSocket, WebSocketDisconnect

from handspan.errors import HandspanError
from handspan.landmarks import Points
from handspan.media import Pixels
from handspan.workers import core_count
from handspan_apps import limits
from handspan_apps.budgets import Budget, Busy
from handspan_apps.demo.frames import (
    NOT_SECONDS,
    SLOWEST_STEP,
    STAMP,
    NeedsKeyFrame,
    PictureDecoder,
    is_video,
    landmarks_in,
    small_message,
)
from handspan_apps.shutdown import STOPPING

Message = dict[str, Any]

_TRY_LATER, _REFUSED = 1013, 1008
_LONGEST_REASON_BYTES = 123  # what a close frame holds
# A network delivers frames in bunches, and on a server with time to spare all of a bunch should be read.
_STALE_SECONDS = 0.03
_MOST_WAITING_FRAMES = 16
_SMALL_COMMAND = 2000  # characters; anything longer is taken to hold signs, which stay in memory
_COMMANDS_AT_ONCE = 4
# The spelling reader costs about the same for a long piece as for a short one, and runs under Python's one lock.
_STREAMS_A_THRIFT, _MOST_THRIFT = 12, 4


class Handler(Protocol):
    """What serves one socket. Its methods are never called at the same time, and may raise HandspanError."""

    def command(self, text: str) -> list[Message]: ...

    def frame(self, pixels: Pixels, stamp: float) -> list[Message]:
        """Stamps only increase. The first message must have the type "frame" or "dropped"."""

    def points(self, points: Points, stamp: float) -> list[Message]:
        """As `frame`, with a whole body's landmarks. This runs on the event loop, so it must be quick."""

    def close(self) -> None: ...


class LiveServer:
    """The threads and limits that all sockets share, whatever serves them."""

    def __init__(self) -> None:
        self.readers = ThreadPoolExecutor(core_count(), "live")
        # Not the readers' threads: loading a model must not hold up other visitors' frames.
        self.commands = ThreadPoolExecutor(_COMMANDS_AT_ONCE, "commands")
        self.long_commands = ThreadPoolExecutor(1, "loading")
        self.visitors, self.cameras = Budget(limits.MAX_VISITORS), Budget(limits.MAX_CAMERAS)
        self.taught = Budget(limits.TAUGHT_MEGABYTES * limits.MEGABYTE)
        self.streams: set[object] = set()  # the connections that have sent frames

    def thrift(self) -> int:
        """How many times less often than usual spelling should be read, so that every frame still is."""
        return min(_MOST_THRIFT, 1 + len(self.streams) // _STREAMS_A_THRIFT)

    def endpoint(self, make_handler: Callable[[WebSocket], Handler]) -> Callable[[WebSocket], Awaitable[None]]:
        """For a WebSocketRoute. If `make_handler` raises HandspanError, the socket is closed with that reason."""

        async def connect(socket: WebSocket) -> None:
            await socket.accept()
            with suppress(WebSocketDisconnect):
                try:
                    with ExitStack() as held:
                        _hold(held, self.visitors, 1, f"The server is full, with {limits.MAX_VISITORS} visitors.")
                        handler = await asyncio.wrap_future(self.commands.submit(make_handler, socket))
                        held.callback(self.commands.submit, handler.close)
                        await _Connection(socket, handler, self, held).run()
                except HandspanError as error:
                    reason = str(error).encode()[:_LONGEST_REASON_BYTES].decode(errors="ignore")
                    with _unless_closed():
                        await socket.close(_TRY_LATER if isinstance(error, Busy) else _REFUSED, reason)
                except RuntimeError:
                    if not STOPPING.is_set():  # by then, the threads take no more work
                        raise

        return connect


@contextmanager
def _unless_closed() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # Starlette's word for using a socket after it has closed
        raise WebSocketDisconnect from error


def _hold(held: ExitStack, budget: Budget, amount: int, refusal: str) -> None:
    if not budget.take(amount):
        raise Busy(refusal)
    held.callback(budget.give_back, amount)


class _Frame(NamedTuple):
    content: bytes | Points
    stamp: float
    arrived: float


class _Connection:
    def __init__(self, socket: WebSocket, handler: Handler, server: LiveServer, held: ExitStack) -> None:
        self._socket, self._handler, self._server, self._held = socket, handler, server, held
        self._decoder = PictureDecoder()
        self._waiting: deque[_Frame] = deque()  # the listener adds to it, while a reader's thread takes from it
        self._waiting_bytes = 0  # since it was last empty
        self._has_frames, self._is_idle = asyncio.Event(), asyncio.Event()
        self._is_idle.set()
        self._arrivals: deque[float] = deque(maxlen=limits.MAX_FRAMES_PER_SECOND)
        self._heard_at = time.monotonic()
        self._stamp, self._arrived, self._long_steps = -math.inf, -math.inf, 0  # of the last frame that was read
        self._taught_bytes, self._is_gone = 0, False

    async def run(self) -> None:
        answering = asyncio.create_task(self._answer())
        others = [asyncio.create_task(job) for job in (self._listen(), self._close_when_silent())]
        try:
            done, _ = await asyncio.wait([answering, *others], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            self._is_gone = True
            self._server.streams.discard(self)
            self._has_frames.set()
            for task in others:
                task.cancel()
            # A thread cannot be cancelled, and the handler must not be closed under it.
            await asyncio.gather(answering, *others, return_exceptions=True)

    async def _close_when_silent(self) -> None:
        while (left := self._heard_at + limits.IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(left)
        with _unless_closed():
            await self._socket.close(reason="Nothing was sent for a while.")

    async def _listen(self) -> None:
        while True:
            with _unless_closed():
                message = await self._socket.receive()
            if message["type"] == "websocket.disconnect":
                return
            self._heard_at = time.monotonic()
            picture = message.get("bytes")
            await (self._hear_text(message["text"]) if picture is None else self._hear_picture(picture))
            if len(self._waiting) >= _MOST_WAITING_FRAMES or self._waiting_bytes > limits.MAX_FRAME_BYTES:
                await self._is_idle.wait()

    async def _hear_picture(self, picture: bytes) -> None:
        if not STAMP.size < len(picture) <= limits.MAX_FRAME_BYTES:
            raise HandspanError(f"A frame must be a JPEG or VP8 under {limits.MAX_FRAME_BYTES:,} bytes.")
        if not self._arrivals:
            _hold(self._held, self._server.cameras, 1, f"The server is full, with {limits.MAX_CAMERAS} cameras.")
        if len(self._arrivals) < limits.MAX_FRAMES_PER_SECOND or self._heard_at - self._arrivals[0] >= 1:
            self._arrivals.append(self._heard_at)
            self._waiting_bytes += len(picture)
            return self._add(picture, *STAMP.unpack_from(picture))
        await self._is_idle.wait()
        self._decoder.forget()
        return await self._send([{"type": "dropped", "needs_key_frame": is_video(picture)}])

    async def _hear_text(self, text: str) -> None:
        content = small_message(text)
        if content.get("type") == "ping":
            return await self._send([{"type": "pong"}])
        if content.get("type") == "landmarks":
            try:
                return self._add(*landmarks_in(content))
            except HandspanError as error:
                await self._is_idle.wait()
                return await self._send([{"type": "dropped", "message": str(error)}])
        # A command comes after the frames that were sent before it. Until it is done, the rest wait in the network.
        await self._is_idle.wait()
        try:
            if limits.json_values(text.encode()) > limits.MAX_JSON_VALUES:
                raise HandspanError(f"That holds more than the limit of {limits.MAX_JSON_VALUES:,} values.")
            self._charge(text)
            threads = self._server.long_commands if len(text) > _SMALL_COMMAND else self._server.commands
            messages = await _finished(threads, self._handler.command, text)
        except HandspanError as error:
            messages = [{"type": "error", "message": str(error)}]
        return await self._send(messages)

    def _charge(self, command: str) -> None:
        """Signs are sent again whenever the model changes, so one visitor pays at most for what one can keep."""
        if len(command) > _SMALL_COMMAND:
            amount = min(len(command), limits.MAX_REQUEST_MEGABYTES * limits.MEGABYTE - self._taught_bytes)
            _hold(self._held, self._server.taught, amount, "The server holds too many taught signs; try again later.")
            self._taught_bytes += amount

    def _add(self, content: bytes | Points, stamp: float) -> None:
        self._waiting.append(_Frame(content, stamp, self._heard_at))
        self._server.streams.add(self)
        self._is_idle.clear()
        self._has_frames.set()

    async def _answer(self) -> None:
        loop = asyncio.get_running_loop()
        while await self._has_frames.wait() and not self._is_gone:
            if isinstance(self._waiting[0].content, bytes):
                messages = await loop.run_in_executor(self._server.readers, self._read_next)
            else:
                # Reading landmarks is all Python, so on another thread it would only fight this one for the GIL.
                messages = self._read_next()
            await self._send(messages)
            if self._waiting:
                await asyncio.sleep(0)  # other visitors' turn
            elif not self._is_gone:
                self._waiting_bytes = 0
                self._has_frames.clear()
                self._is_idle.set()

    def _read_next(self) -> list[Message]:
        """Chosen only now that a reader is free, so that the wait for one adds no delay."""
        messages: list[Message] = []
        kind, stale = type(self._waiting[0].content), time.monotonic() - _STALE_SECONDS
        while True:
            frame = self._waiting.popleft()
            is_wanted = frame.arrived > stale or not self._waiting or type(self._waiting[0].content) is not kind
            try:
                messages += self._read(frame) if is_wanted else self._pass_over(frame)
            except NeedsKeyFrame as error:
                messages.append({"type": "dropped", "needs_key_frame": True, "reason": str(error)})
            except HandspanError as error:
                messages.append({"type": "dropped", "message": str(error)})
            if is_wanted:
                return messages

    def _pass_over(self, frame: _Frame) -> list[Message]:
        if isinstance(frame.content, bytes):
            self._decoder.pass_over(frame.content)
        return [{"type": "dropped"}]

    def _read(self, frame: _Frame) -> list[Message]:
        if not self._stamp < frame.stamp < math.inf:
            return [self._pass_over(frame)[0] | {"reason": "Each frame's time must be later than the last."}]
        self._long_steps = self._long_steps + 1 if frame.stamp - self._stamp > SLOWEST_STEP else 0
        was_prompt, self._stamp, self._arrived = frame.arrived - self._arrived < 1, frame.stamp, frame.arrived
        if self._long_steps > 2 and was_prompt:
            return [self._pass_over(frame)[0] | {"message": NOT_SECONDS}]
        if isinstance(frame.content, bytes):
            messages = self._handler.frame(self._decoder.read(frame.content), frame.stamp)
        else:
            messages = self._handler.points(frame.content, frame.stamp)
        # What is left of the round trip is the network's, which tells the page whether to send less.
        messages[0]["server_ms"] = round(1000 * (time.monotonic() - frame.arrived))
        return messages

    async def _send(self, messages: list[Message]) -> None:
        for message in messages:
            text = to_json(message, inf_nan_mode="null").decode()
            with _unless_closed():
                await self._socket.send_text(text)


async def _finished(threads: ThreadPoolExecutor, work: Callable[[str], list[Message]], text: str) -> list[Message]:
    """If the caller is cancelled, it still waits for the thread."""
    future = asyncio.wrap_future(threads.submit(work, text))
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.gather(future, return_exceptions=True)
        raise
