"""The demo, its live socket and the dashboard, on one port."""

import os
import signal
import socket
import sys
import tempfile
from pathlib import Path

from handspan.errors import HandspanError
from handspan_apps import limits
from handspan_apps.access import ACCESS

_STATIC = Path(__file__).parent / "demo" / "static"


def serve(host: str, port: int, *, model: str, device: str = "auto", tracker: str | None = None) -> None:
    _check_port(host, port)
    ACCESS.listen_on(host)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the folder below is removed
    with tempfile.TemporaryDirectory(prefix="handspan-uploads-") as uploads:
        os.environ["GRADIO_TEMP_DIR"] = uploads  # read as Gradio loads
        _launch(host, port, Path(uploads), model, device, tracker)


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise HandspanError(f"Cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}); try --port.") from error


def _launch(host: str, port: int, uploads: Path, model: str, device: str, tracker: str | None) -> None:
    from handspan_apps.demo import gpu  # noqa: F401, I001 (ZeroGPU must load before torch)
    import torch
    from starlette.middleware import Middleware
    from starlette.responses import RedirectResponse
    from starlette.routing import Mount, Route, WebSocketRoute
    from starlette.staticfiles import StaticFiles

    from handspan_apps.dashboard import dashboard_app, preload
    from handspan_apps.demo import page
    from handspan_apps.demo.live import LiveServer
    from handspan_apps.demo.model_cache import ModelCache
    from handspan_apps.demo.uploads import Uploads
    from handspan_apps.guard import Guard

    torch.set_num_threads(1)  # visitors are what runs in parallel
    models = ModelCache(model, device, tracker, ACCESS.is_public)
    inbox = Uploads(uploads)
    dashboard = dashboard_app()
    demo = page.build(models, inbox)
    demo.launch(
        server_name=f"[{host}]" if ":" in host else host,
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
        css_paths=_STATIC / "style.css",
        favicon_path=_STATIC / "icon.svg",
        app_kwargs={
            "lifespan": dashboard.lifespan(),
            "middleware": [Middleware(Guard, access=ACCESS, has_room_for_upload=inbox.has_room)],
            "routes": [
                WebSocketRoute("/handspan/live", LiveServer(models).connect),
                Mount("/handspan/static", StaticFiles(directory=_STATIC)),
                Route("/dashboard", lambda request: RedirectResponse("/dashboard/")),
                Mount("/dashboard", dashboard),
            ],
        },
    )
    address = f"http://{'localhost' if host in ('0.0.0.0', '::') else f'[{host}]' if ':' in host else host}:{port}"
    print(f"Handspan is at {address}, and its dashboard at {address}/dashboard. Press Ctrl+C to stop.", flush=True)
    if ACCESS.is_public and not os.environ.get("HANDSPAN_TOKEN"):
        print(f"The dashboard is locked for visitors. The owner's token is {ACCESS.token}", flush=True)
    models.warm_up()
    preload()
    demo.block_thread()
