"""The contributor's page: a light one for phones, outside Gradio, over the demo's kind of socket."""

from pathlib import Path
from typing import TYPE_CHECKING

from handspan_apps.addresses import public_address

if TYPE_CHECKING:
    from starlette.routing import BaseRoute

    from handspan_apps.demo.live import LiveServer

_STATIC = Path(__file__).parent / "static"


def contributor_link(token: str) -> str:
    return f"{public_address()}/collect/{token}"


def routes(live: "LiveServer") -> list["BaseRoute"]:
    from starlette.responses import FileResponse
    from starlette.routing import Mount, Route, WebSocketRoute
    from starlette.staticfiles import StaticFiles

    from handspan_apps.collecting.session import Session

    # For any token: a server that has lost its disk must still hand people the takes that their browser holds.
    headers = {"referrer-policy": "same-origin", "x-robots-tag": "noindex"}
    return [
        Route("/collect/{token}", lambda request: FileResponse(_STATIC / "collect.html", headers=headers)),
        WebSocketRoute("/handspan/collect/{token}", live.endpoint(lambda socket: Session(socket.path_params["token"]))),
        Mount("/handspan/collecting", StaticFiles(directory=_STATIC)),
    ]
