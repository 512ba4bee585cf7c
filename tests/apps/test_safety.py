"""A server on loopback: it contacts nothing, no other site can drive it, and it refuses what is too large."""

import itertools
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from handspan_apps import limits
from tests.support import serving
from tests.support.film import still_camera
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


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Whatever these tests do, it must contact nothing else, and leave no uploads behind."""
    home, port = tmp_path_factory.mktemp("watched"), serving.free_port()
    with serving.server(home, port, [sys.executable, "-c", WATCHED, "serve", "--port", str(port)]) as running:
        yield running
    assert_contacted_only_itself(running)
    assert not list(home.glob("tmp/handspan-uploads-*"))
    assert "Traceback" not in running.log, running.log


def assert_contacted_only_itself(server):
    contacted = {line.split()[1] for line in server.log.splitlines() if line.startswith("CONTACT")}
    own = {address.address for addresses in psutil.net_if_addrs().values() for address in addresses}
    assert "127.0.0.1" in contacted
    assert contacted <= {"127.0.0.1", "::1", "localhost", *own}


def test_a_whole_visit_contacts_nothing_else(real, server, chromium, tmp_path):
    requested, messages = set(), []
    with browser(still_camera(tmp_path)) as running:
        page = open_page(running, "about:blank", reduced_motion="reduce")
        page.context.on("request", lambda request: requested.add(urlsplit(request.url).hostname))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(server.url)
        part(page, "start").click()
        expect(part(page, "text")).to_contain_text("V")
        expect(upload(page, real.photos("rahman", "W")[0]).locator(".hs-result")).to_have_text("W")
        page.get_by_role("link", name="Dashboard").click()
        for name in ("Compare", "Train", "Inspect", "Data"):
            page.get_by_role("link", name=name).click()
            expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
            settle(page)
        page.get_by_text("Record", exact=True).click()
        page.frame_locator("iframe").get_by_role("button", name="Start").click()
        expect(page.get_by_text("The camera is live.")).to_be_visible()
    assert requested - {None} == {"127.0.0.1"}
    assert not [text for text in messages if "Content Security Policy" in text]
    assert_contacted_only_itself(server)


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


def test_a_request_past_its_limit_is_refused_whether_or_not_it_states_its_length(server):
    assert server.request("/gradio_api/upload", b"", Content_Length=str(600 * 2**20)) == (
        413,
        "That is larger than the limit of 500 MB.",
    )
    unstated = (bytes(2**20) for _ in range(limits.MAX_LANDMARKS_MEGABYTES + 1))
    assert server.request("/api/recognize/landmarks", itertools.chain(unstated, [b"x"]), "POST")[0] == 413
    for path in ("/handspan/taught", "/gradio_api/queue/join"):
        lists = b"[" + b"[]," * limits.MAX_JSON_VALUES + b"[]]"
        status, sentence = server.request(path, lists, Content_Type="application/json")
        assert (status, "200,000 values" in sentence) == (413, True)
