"""Checks that every request passes before any app sees it: who is asking, and how much they send."""

import gc
import itertools
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handspan_apps import limits
from handspan_apps.access import Access
from handspan_apps.addresses import is_loopback, origin_of
from handspan_apps.budgets import Budget

_API, _SOCKET = "/api/", "/handspan/live"
_UPLOADS, _DASHBOARD_UPLOAD = ("/gradio_api/upload", "/api/recognize"), "/_stcore/upload_file/"
# Gradio routes that the demo does not use, and that would hand back an upload or fetch an address.
_UNUSED = ("/gradio_api/file", "/gradio_api/proxy", "/gradio_api/stream/", "/gradio_api/process_recording")
_OWN_CONTENT_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; object-src 'none'"
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_SMALL_BODY = 64_000  # bytes that any request may send, however much the others are sending
_SOCKETS_A_COLLECTION = 32
_BUSY = "Too many uploads are waiting; try again in a few minutes."


class _Uploads(Protocol):
    def has_room(self) -> bool: ...

    def has_free_reader(self) -> bool: ...


class _Allowance(NamedTuple):
    megabytes: int
    budget: Budget | None  # shared with other requests
    is_parsed_at_once: bool = False  # with no memory set aside for that


class Guard:
    def __init__(self, app: ASGIApp, access: Access, uploads: _Uploads) -> None:
        self._app, self._access, self._uploads = app, access, uploads
        self._on_disk = Budget(limits.MAX_WAITING_UPLOAD_MEGABYTES * limits.MEGABYTE)
        self._in_memory = Budget(limits.REQUESTS_MEGABYTES * limits.MEGABYTE)
        self._sockets, self._closed_sockets = Budget(limits.MAX_SOCKETS), itertools.count(1)
        self._for_other_sites = CORSMiddleware(
            self._within_limits, access.allowed_origins, ["GET", "POST"], allow_private_network=True
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        try:
            self._check_caller(scope["path"], Headers(scope=scope))
        except HTTPException as refusal:
            return await _refuse(refusal, scope, receive, send)
        self._name_the_proxy(scope)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                # A Space is shown in a frame; a page on loopback must never be.
                framing = "" if self._access.is_public else "; frame-ancestors 'self'"
                headers["content-security-policy"] = _OWN_CONTENT_ONLY + framing
                if headers.get("content-type", "").startswith("text/event-stream"):
                    headers["x-accel-buffering"] = "no"  # or nginx would hold an upload's answer back
            await send(message)

        app = self._for_other_sites if scope["path"].startswith(_API) else self._within_limits
        return await app(scope, receive, send_with_policy)

    def _check_caller(self, path: str, headers: Headers) -> None:
        host = origin_of(f"http://{headers.get('host', '')}")
        if not self._access.is_public:
            if not is_loopback(urlsplit(host or "").hostname or ""):
                raise HTTPException(
                    403,
                    "This server answers only as localhost; for another name, start it with --host or --public-url.",
                )
            # Everyone who came through the proxy would be taken for the owner.
            if any(name in headers for name in _PROXY_HEADERS):
                raise HTTPException(403, "To put this server behind a proxy, start it with --public-url.")
        if "origin" in headers and not self._is_welcome(origin_of(headers["origin"]), path, headers):
            raise HTTPException(
                403,
                "Requests from other websites are refused; the server's owner can admit one with --allow-origin, "
                "or name a proxy with --public-url.",
            )
        if path.startswith(_UNUSED):
            raise HTTPException(404, "Not found.")

    def _is_welcome(self, origin: str | None, path: str, headers: Headers) -> bool:
        if (path.startswith(_API) or path == _SOCKET) and {origin, "*"} & set(self._access.allowed_origins):
            return True
        if origin is None:
            return False
        hosts = [headers.get("host", "")]
        if self._access.is_public:
            hosts += ",".join(headers.getlist("x-forwarded-host")).split(",")
        # The scheme is the page's, since a proxy may have taken the encryption off.
        scheme = urlsplit(origin).scheme
        return origin in (self._access.public_url, *(origin_of(f"{scheme}://{host.strip()}") for host in hosts))

    def _name_the_proxy(self, scope: Scope) -> None:
        """Gradio tells the page where to send its requests, and goes by these headers."""
        if self._access.public_url:
            headers, public = MutableHeaders(scope=scope), urlsplit(self._access.public_url)
            headers["x-forwarded-host"], headers["x-forwarded-proto"] = public.netloc, public.scheme

    async def _within_limits(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await self._counted_socket(scope, receive, send)
        try:
            allowance = self._allowance(scope["path"], scope["method"], Headers(scope=scope))
        except HTTPException as refusal:
            return await _refuse(refusal, scope, receive, send)
        received = taken = values = 0

        # Counted as it arrives: a body need not state its length, and stating one must not be enough to hold room.
        async def receive_within_limits() -> Message:
            nonlocal received, taken, values
            message = await receive()
            received += (size := len(body := message.get("body", b"")))
            _check_size(received, allowance.megabytes)
            if allowance.is_parsed_at_once and (values := values + limits.json_values(body)) > limits.MAX_JSON_VALUES:
                raise HTTPException(413, f"That holds more than the limit of {limits.MAX_JSON_VALUES:,} values.")
            if allowance.budget and received > _SMALL_BODY:
                if not allowance.budget.take(size):
                    allowance.budget.give_back(taken)  # at once, or the others would all be refused too
                    taken = 0
                    raise HTTPException(503, _BUSY)
                taken += size
            return message

        try:
            return await self._app(scope, receive_within_limits, send)
        finally:
            if allowance.budget:
                allowance.budget.give_back(taken)

    async def _counted_socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._sockets.take(1):
            return await _refuse(HTTPException(503), scope, receive, send)
        try:
            return await self._app(scope, receive, send)
        finally:
            self._sockets.give_back(1)
            # A socket that is cut off keeps its last message in a cycle, and Python collects by count, not by size.
            if next(self._closed_sockets) % _SOCKETS_A_COLLECTION == 0:
                gc.collect()

    def _allowance(self, path: str, method: str, headers: Headers) -> _Allowance:
        stated = int(headers.get("content-length", 0))
        is_upload = path.rstrip("/") in _UPLOADS and headers.get("content-type", "").startswith("multipart/form-data")
        if path.startswith("/dashboard/") and _DASHBOARD_UPLOAD in path and method in ("POST", "PUT"):
            if not self._access.is_owner(path.split(_DASHBOARD_UPLOAD)[1].split("/")[0]):
                raise HTTPException(403, "Only the owner can upload to the dashboard.")
            _check_size(stated, limits.MAX_DASHBOARD_UPLOAD_MEGABYTES)
            return _Allowance(limits.MAX_DASHBOARD_UPLOAD_MEGABYTES, None)
        if is_upload or path.startswith(_UPLOADS[0]):
            allowance = _Allowance(limits.MAX_UPLOAD_MEGABYTES, self._on_disk)
        elif path.startswith(_API):
            allowance = _Allowance(limits.MAX_LANDMARKS_MEGABYTES, self._in_memory)
        else:
            allowance = _Allowance(limits.MAX_REQUEST_MEGABYTES, self._in_memory, is_parsed_at_once=True)
        _check_size(stated, allowance.megabytes)
        # A call that has to wait in Gradio's queue stays in memory after its request has ended.
        would_linger = stated > limits.MEGABYTE and allowance.is_parsed_at_once
        if (is_upload and not self._uploads.has_room()) or (would_linger and not self._uploads.has_free_reader()):
            raise HTTPException(503, _BUSY)
        return allowance


def _check_size(size: int, megabytes: int) -> None:
    if size > (megabytes + 1) * limits.MEGABYTE:  # the form around a file takes a little
        raise HTTPException(413, f"That is larger than the limit of {megabytes} MB.")


async def _refuse(refusal: HTTPException, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close", "code": 1008})
    headers = {"retry-after": "30"} if refusal.status_code == 503 else None
    if scope["path"].startswith(_API):
        return await JSONResponse({"error": refusal.detail}, refusal.status_code, headers)(scope, receive, send)
    return await PlainTextResponse(refusal.detail, refusal.status_code, headers)(scope, receive, send)
