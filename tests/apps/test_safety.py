import itertools
import json
import re
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from handspan_apps import limits
from tests.support import serving
from tests.support.made import run, small_dataset
from tests.support.serving import browser, open_page, part, settle, upload

# Starts the server with a hook that logs every address that Python looks up, connects to or sends to.
WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
        if not isinstance(address, (str, bytes)):
            print("CONTACT", address[0], flush=True)
sys.addaudithook(watch)
from handspan_apps.cli import main
main()
"""


def ask(socket, type, value=""):
    socket.send(json.dumps({"type": type, "value": value}))
    while (reply := json.loads(socket.recv(60)))["type"] == "restarted":
        pass
    return reply


def call(server, name, *data):
    _, body = server.request(
        f"/gradio_api/call/{name}", json.dumps({"data": data}).encode(), Content_Type="application/json"
    )
    return server.request(f"/gradio_api/call/{name}/{json.loads(body)['event_id']}")[1]


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """On loopback, but told that it is a Space."""
    home = tmp_path_factory.mktemp("public")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDSPAN_HOME", str(home))
        private = run("mlp-base", small_dataset("private-data"), epochs=1)
    with serving.server(home, SPACE_ID="owner/space", HANDSPAN_TOKEN="open sesame") as running:
        yield running, private


def test_a_whole_visit_contacts_nothing_else(real, david_camera, tmp_path):
    port, requested, blocked = serving.free_port(), set(), []
    with (
        serving.server(tmp_path, port, [sys.executable, "-c", WATCHED, "serve", "--port", str(port)]) as server,
        browser(david_camera) as chromium,
    ):
        page = open_page(chromium, "about:blank")
        page.context.on("request", lambda request: requested.add(urlsplit(request.url).hostname))
        page.on(
            "console",
            lambda message: blocked.append(message.text) if "Content Security Policy" in message.text else None,
        )
        page.goto(server.url)
        page.wait_for_selector(".hs-live[data-ready]")
        part(page, "start").click()
        expect(part(page, "text")).not_to_be_empty()
        expect(upload(page, real.photos("rahman", "W")[0]).locator(".hs-result")).to_have_text("W")
        page.get_by_role("link", name="Dashboard").click()
        for name in ("Compare", "Train", "Inspect", "Data"):
            page.get_by_role("link", name=name).click()
            expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
            settle(page)
        page.get_by_text("Record", exact=True).click()
        page.frame_locator("iframe").get_by_role("button", name="Start").click()
        expect(page.get_by_text("The camera is live.")).to_be_visible()
    contacted = {line.split()[1] for line in server.log.splitlines() if line.startswith("CONTACT")}
    assert (requested - {None}, blocked) == ({"127.0.0.1"}, [])
    assert "127.0.0.1" in contacted
    assert contacted <= {"127.0.0.1", "::1", "localhost", *own_addresses()}
    assert not list(tmp_path.glob("tmp/handspan-uploads-*"))


def own_addresses():
    import psutil

    return {address.address for addresses in psutil.net_if_addrs().values() for address in addresses}


def test_another_website_cannot_drive_a_local_server(server):
    assert (
        server.request("/", Host=f"localhost:{server.port}")[0]
        == server.request("/", Host=f"[::1]:{server.port}")[0]
        == 200
    )
    for path in ("/", "/dashboard/", "/config"):
        assert server.request(path, Host=f"rebound.example:{server.port}")[0] == 403
    for origin in ("https://other.example", "http://127.0.0.1:1", "null"):
        assert server.request("/gradio_api/queue/join", b"{}", Origin=origin)[0] == 403
        for path in ("/handspan/live", "/dashboard/_stcore/stream"):
            with pytest.raises(InvalidStatus, match="403"):
                connect(f"ws://127.0.0.1:{server.port}{path}", origin=origin)


def test_a_proxy_cannot_make_its_visitors_the_owner_unawares(server):
    status, sentence = server.request("/dashboard/", X_Forwarded_For="192.0.2.7")
    assert (status, "--public-url" in sentence) == (403, True)


def test_in_public_a_proxy_may_spell_the_host_its_own_way(public):
    server, origin = public[0], "https://signs.example"
    for headers, status in (
        ({"Host": "signs.example"}, 200),
        ({"Host": "Signs.example:443"}, 200),
        ({"X_Forwarded_Host": "signs.example, inner.example"}, 200),
        ({"Host": "signs.example:8443"}, 403),
        ({"X_Forwarded_Host": "signs.example.org"}, 403),
    ):
        assert server.request("/api/models/asl-letters", Origin=origin, **headers)[0] == status


def test_the_upload_api_takes_no_path_or_address(public):
    server = public[0]
    (server.home / "secret.txt").write_text("private words")
    for path in (server.home / "secret.txt", f"{server.url}/handspan/static/icon.svg"):
        answer = call(server, "recognize", {"path": str(path), "meta": {"_type": "gradio.FileData"}}, "asl-letters", "")
        assert "event: error" in answer
    assert "fetches no addresses" in answer
    assert (server.home / "secret.txt").exists()
    assert server.request(f"/gradio_api/file={server.home}/secret.txt")[0] == 404
    # Gradio logs its refusal of the path as a traceback, and there must be no other.
    assert set(re.findall(r"^[\w.]+(?:Error|Exception)\b", server.log, re.M)) == {"gradio.exceptions.InvalidPathError"}


def test_a_request_past_its_limit_is_refused_whether_or_not_it_states_its_length(server):
    assert server.request("/gradio_api/upload", b"", Content_Length=str(600 * 2**20)) == (
        413,
        "That is larger than the limit of 500 MB.",
    )
    unstated = (bytes(2**20) for _ in range(limits.MAX_LANDMARKS_MEGABYTES + 1))
    assert server.request("/api/recognize/landmarks", itertools.chain(unstated, [b"x"]), "POST")[0] == 413


def test_in_public_the_owners_runs_are_not_offered_by_any_route(public):
    server, private = public
    for path in ("/handspan/models", "/api/models"):
        listed = server.request(path)[1]
        assert ("asl-letters" in listed, private.name in listed) == (True, False)
    assert server.request(f"/api/models/{private.name}")[0] == 404
    with connect(server.socket_url) as socket:
        for name in (private.name, str(private.folder), f"../runs/{private.name}"):
            assert "not on offer" in ask(socket, "open", name)["message"]
        assert ask(socket, "open", "asl-letters")["type"] == "opened"
        assert "public server" in ask(socket, "save", "mine")["message"]
    assert server.request("/dashboard/_stcore/upload_file/session/file", b"x", "PUT")[0] == 403
    assert "sesame" not in server.log


def test_in_public_the_dashboard_needs_the_token(public, chromium):
    server, private = public
    with browser() as chromium:
        page = open_page(chromium, f"{server.url}/dashboard/inspect?run={private.name}")
        expect(page.get_by_text("There is no run called")).to_be_visible()
        page.get_by_role("button", name="Choose another").click()
        expect(page.get_by_text("These results have no weights")).to_be_visible()
        assert "private-data" not in page.content()
        page.get_by_role("link", name="Data").click()
        for token, expected in (("guess", "That is not the token"), ("open sesame", "Samples: 1,7")):
            page.get_by_label("Owner's token", exact=True).fill(token)
            page.get_by_role("button", name="Unlock").click()
            expect(page.get_by_text(expected)).to_be_visible()
            settle(page)
        stranger = open_page(chromium, f"{server.url}/dashboard/train")
        expect(stranger.get_by_role("heading", name="Unlock")).to_be_visible()
