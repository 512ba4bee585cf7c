"""Checks that every request passes before either app sees it."""

from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handspan_apps import limits
from handspan_apps.access import Access, is_loopback

_DEMO_UPLOAD, _DASHBOARD_UPLOAD = "/gradio_api/upload", "/_stcore/upload_file/"
# Gradio routes that the demo does not use, and that would hand back an upload or fetch an address.
_UNUSED = ("/gradio_api/file", "/gradio_api/proxy", "/gradio_api/stream/", "/gradio_api/process_recording")
_OWN_CONTENT_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; object-src 'none'"


class Guard:
    def __init__(self, app: ASGIApp, access: Access, has_room_for_upload: Callable[[], bool]) -> None:
        self._app, self._access, self._has_room_for_upload = app, access, has_room_for_upload

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if refusal := self._refusal(scope["path"], scope.get("method", ""), Headers(scope=scope)):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await PlainTextResponse(refusal[1], refusal[0])(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A Space is shown in a frame; a page on loopback must never be.
                framing = "" if self._access.is_public else "; frame-ancestors 'self'"
                MutableHeaders(scope=message)["content-security-policy"] = _OWN_CONTENT_ONLY + framing
            await send(message)

        return await self._app(scope, receive, send_with_policy)

    def _refusal(self, path: str, method: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if not self._access.is_public and not is_loopback(
            host.rpartition(":")[0] if host[-1:].isdigit() and ":" in host else host
        ):
            return (403, "This server answers only as localhost. To reach it by another name, start it with --host.")
        own_names = {host, headers.get("x-forwarded-host")} if self._access.is_public else {host}
        if "origin" in headers and urlsplit(headers["origin"]).netloc not in own_names:
            return 403, "Requests from other websites are refused."
        if path.startswith(_UNUSED):
            return 404, "Not found."
        if method not in ("POST", "PUT", "PATCH"):
            return None
        megabytes = limits.MAX_REQUEST_MEGABYTES
        if _DASHBOARD_UPLOAD in path:
            megabytes = limits.MAX_DASHBOARD_UPLOAD_MEGABYTES
            if not self._access.is_owner(path.split(_DASHBOARD_UPLOAD)[1].split("/")[0]):
                return 403, "Only the owner can upload to the dashboard."
        elif path.startswith(_DEMO_UPLOAD):
            megabytes = limits.MAX_UPLOAD_MEGABYTES
            if not self._has_room_for_upload():
                return 503, "Too many uploads are waiting; try again in a few minutes."
        elif "transfer-encoding" in headers:
            return 411, "The request must state its length."
        if int(headers.get("content-length", 0)) > (megabytes + 1) * 2**20:
            return 413, f"That is larger than the limit of {megabytes} MB."
        return None
