"""The demo, its live socket, the HTTP API and the dashboard, on one port."""

import ctypes
import json
import os
import platform
import signal
import socket
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handspan.errors import HandspanError
from handspan_apps import addresses, limits
from handspan_apps.access import ACCESS
from handspan_apps.dashboard import preload
from handspan_apps.shutdown import STOPPING
from handspan_apps.start_up import lasting_objects

if TYPE_CHECKING:
    from gradio import Blocks
    from starlette.routing import BaseRoute

    from handspan_apps.certificates import Certificate
    from handspan_apps.demo.model_cache import ModelCache
    from handspan_apps.demo.uploads import Uploads

_STATIC = Path(__file__).parent / "demo" / "static"
_CERTIFICATE = "/handspan/certificate.crt"


def serve(
    host: str,
    port: int,
    *,
    model: str,
    device: str = "auto",
    tracker: str | None = None,
    https: bool = False,
    public_url: str | None = None,
    allowed_origins: Sequence[str] = (),
) -> None:
    ACCESS.listen_on(host, port, https=https, public_url=public_url, origins=allowed_origins)
    _check_port(host, port)
    _return_large_blocks()
    certificate = _certificate(host) if https else None
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the folder below is removed
    # On Windows, a file that is still being read cannot be removed.
    with tempfile.TemporaryDirectory(prefix="handspan-uploads-", ignore_cleanup_errors=True) as uploads:
        os.environ["GRADIO_TEMP_DIR"] = uploads  # read as Gradio loads
        try:
            with lasting_objects():
                demo, models = _launch(host, port, certificate, Path(uploads), model, device, tracker)
                _announce(host, port, https)
                models.warm_up()
                preload()
            demo.block_thread()
        finally:
            STOPPING.set()


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise HandspanError(f"Cannot listen on {host}:{port} ({reason}); try another --port or --host.") from error


def _return_large_blocks() -> None:
    """glibc would keep what each thread has freed, so pictures read one at a time would still add up."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        ctypes.CDLL(None).mallopt(mmap_threshold, 8 * limits.MEGABYTE)  # more than a live frame
        ctypes.CDLL(None).mallopt(trim_threshold, 32 * limits.MEGABYTE)


def _certificate(host: str) -> "Certificate":
    from handspan_apps.certificates import certificate_for

    hosts = addresses.network_addresses() if host in addresses.EVERY_ADDRESS else [host]
    if not hosts:
        raise HandspanError("This computer is on no network; connect it to the one that the phones use.")
    return certificate_for(list(dict.fromkeys([*hosts, "localhost", "127.0.0.1"])))


def _launch(
    host: str, port: int, certificate: "Certificate | None", uploads: Path, model: str, device: str, tracker: str | None
) -> tuple["Blocks", "ModelCache"]:
    from handspan_apps.demo import gpu  # noqa: F401, I001 (ZeroGPU must load before torch)
    import torch
    from starlette.middleware import Middleware
    from starlette.routing import Mount

    from handspan_apps.api.gradio_endpoint import add_endpoint
    from handspan_apps.dashboard import dashboard_app
    from handspan_apps.demo import page
    from handspan_apps.demo.model_cache import ModelCache
    from handspan_apps.demo.uploads import Uploads
    from handspan_apps.guard import Guard

    torch.set_num_threads(1)  # visitors are what runs in parallel
    _tighten_gradio()
    models = ModelCache(model, device, tracker, ACCESS.is_public)
    inbox = Uploads(uploads)
    dashboard = dashboard_app()
    with page.build(models, inbox) as demo:
        add_endpoint(models, inbox)
    # Gradio would look for work a thousand times a second, on the thread that serves the sockets.
    demo._queue.sleep_when_free = demo._queue.progress_update_sleep_when_free = 0.025
    demo.launch(
        server_name=addresses.bracketed(host),
        server_port=port,
        share=False,
        ssr_mode=False,  # it breaks WebSockets
        run_history=False,
        enable_monitoring=False,
        pwa=False,
        mcp_server=False,
        quiet=True,
        prevent_thread_lock=True,
        footer_links=[],
        max_file_size=f"{limits.MAX_UPLOAD_MEGABYTES}mb",
        theme=page.theme(),
        favicon_path=_STATIC / "icon.svg",
        ssl_keyfile=str(certificate.with_key) if certificate else None,
        ssl_certfile=str(certificate.with_key) if certificate else None,
        ssl_verify=False,  # only for the request that Gradio makes to itself as it starts
        app_kwargs={
            "lifespan": dashboard.lifespan(),
            "middleware": [Middleware(Guard, access=ACCESS, uploads=inbox)],
            "routes": [*_routes(models, inbox, certificate), Mount("/dashboard", dashboard)],
        },
    )
    # Gradio passes no settings on to uvicorn, which reads these anew for each socket. Video does not deflate.
    demo.server.config.ws_max_size = limits.MAX_MESSAGE_MEGABYTES * limits.MEGABYTE
    demo.server.config.ws_per_message_deflate = False
    return demo, models


def _tighten_gradio() -> None:
    """It has no settings for these."""
    from gradio import route_utils, routes

    # Its own rule for other websites would be asked before the guard's.
    routes.CustomCORSMiddleware = lambda app, **_: app  # type: ignore[misc, assignment]

    # It would keep in memory any part of an upload that is not a file, however large.
    class FilesOnly(route_utils.GradioMultiPartParser):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["max_fields"] = 0
            super().__init__(*arguments, **options)

    route_utils.GradioMultiPartParser = routes.GradioMultiPartParser = FilesOnly  # type: ignore[misc]


def _routes(models: "ModelCache", uploads: "Uploads", certificate: "Certificate | None") -> list["BaseRoute"]:
    from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
    from starlette.routing import Mount, Route, WebSocketRoute
    from starlette.staticfiles import StaticFiles

    from handspan_apps import collecting
    from handspan_apps.api.routes import api_app
    from handspan_apps.demo.client import Client
    from handspan_apps.demo.live import LiveServer
    from handspan_apps.demo.routes import routes as page_routes

    live = LiveServer()
    settings = f"export const IS_PUBLIC = {json.dumps(ACCESS.is_public)};\n"
    no_upgrade = "This is a WebSocket. A proxy in front of it must pass on the Upgrade and Connection headers."
    routes = [
        WebSocketRoute("/handspan/live", live.endpoint(lambda socket: Client(models, live.thrift))),
        Route("/handspan/live", lambda request: PlainTextResponse(no_upgrade, 426)),
        Route("/handspan/settings.js", lambda request: Response(settings, media_type="text/javascript")),
        *page_routes(models),
        *collecting.routes(live),
        Mount("/handspan/static", StaticFiles(directory=_STATIC)),
        Mount("/api", api_app(models, uploads)),
        *(Route(path, lambda request: RedirectResponse("/api/openapi.json")) for path in ("/api", "/openapi.json")),
        Route("/dashboard", lambda request: RedirectResponse("/dashboard/")),
    ]
    if certificate:
        issuer = certificate.issuer
        routes.append(
            Route(_CERTIFICATE, lambda request: FileResponse(issuer, media_type="application/x-x509-ca-cert"))
        )
    return routes


def _announce(host: str, port: int, is_https: bool) -> None:
    scheme, is_everywhere = "https" if is_https else "http", host in addresses.EVERY_ADDRESS
    own = ACCESS.public_url or f"{scheme}://{'localhost' if is_everywhere else addresses.bracketed(host)}:{port}"
    lines = [f"Handspan is at {own}, and its dashboard at {own}/dashboard. Press Ctrl+C to stop."]
    if is_https and ACCESS.is_public:
        from handspan_apps.qr import qr_text

        lines += [f"Phones on the same network can open {ACCESS.address}", qr_text(ACCESS.address, sys.stdout.isatty())]
        if is_everywhere and (others := addresses.network_addresses()[1:]):
            lines.append(f"If that does not open, try {' or '.join(f'https://{other}:{port}' for other in others)}")
        lines.append("Each browser warns once that it does not know the certificate: choose Advanced, then go on.")
    if ACCESS.is_public and not os.environ.get("HANDSPAN_TOKEN"):
        lines.append(f"The dashboard is locked for visitors. The owner's token is {ACCESS.token}")
    print("\n".join(lines), flush=True)
