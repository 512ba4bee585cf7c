"""A server that others can reach: what it keeps from them, through nginx, and over HTTPS from another browser."""

import json
import re
import shutil
import socket
import ssl
import subprocess
import urllib.request
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect
from selenium.webdriver.common.by import By
from websockets.sync.client import connect

from handspan import HandspanError
from handspan_apps import addresses, qr
from handspan_apps.access import Access
from handspan_apps.certificates import certificate_for
from tests.conftest import _require
from tests.support import film, firefox, serving, sockets
from tests.support.made import COMMAND, run, small_dataset
from tests.support.recordings import ROOT
from tests.support.serving import part, wait_until


@contextmanager
def nginx(folder, port, location):
    """All that is set outside `location` is where nginx keeps its own files."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
        + "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    with subprocess.Popen([_nginx(), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until((folder / "nginx.pid").exists)
            yield
        finally:
            process.terminate()


def _nginx():
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """On loopback, but told of a proxy's port. With it come a run that is its owner's alone, and that port."""
    home, inner, outer = tmp_path_factory.mktemp("public"), serving.free_port(), serving.free_port()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDSPAN_HOME", str(home))
        private = run("mlp-base", small_dataset("private-data"), epochs=1)
    command = [*COMMAND, "serve", "--port", str(inner), "--public-url", f"http://localhost:{outer}/"]
    with serving.server(home, inner, command, HANDSPAN_TOKEN="open sesame") as running:
        yield running, private, outer
    # Gradio logs its refusal of a path as a traceback, and there must be no other.
    assert running.log.count("Traceback") == running.log.count("\ngradio.exceptions.InvalidPathError"), running.log


def call(server, name, *data):
    _, body = server.request(
        f"/gradio_api/call/{name}", json.dumps({"data": data}).encode(), Content_Type="application/json"
    )
    return server.request(f"/gradio_api/call/{name}/{json.loads(body)['event_id']}")[1]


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


def test_in_public_the_owners_runs_are_not_offered_by_any_route(public):
    server, private, _ = public
    for path in ("/handspan/models", "/api/models"):
        listed = server.request(path)[1]
        assert ("asl-letters" in listed, private.name in listed) == (True, False)
    assert server.request(f"/api/models/{private.name}")[0] == 404
    with connect(server.socket_url, proxy=None) as socket:
        for name in (private.name, str(private.folder), f"../runs/{private.name}"):
            assert "not on offer" in sockets.open_model(socket, name)["message"]
        assert sockets.open_model(socket)["type"] == "opened"
        socket.send('{"type": "save", "value": "mine"}')
        assert "public server" in sockets.reply(socket, "error", "saved")["message"]
    assert server.request("/dashboard/_stcore/upload_file/session/file", b"x", "PUT")[0] == 403
    assert "sesame" not in server.log


def test_behind_nginx_a_visitor_signs_and_only_the_token_opens_the_dashboard(real, chromium, public, tmp_path):
    _require(_nginx(), "needs nginx")
    server, private, outer = public
    url = f"http://localhost:{outer}"
    documented = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "hosting.md").read_text("utf-8"), re.S)[1]
    with serving.browser(film.still_camera(tmp_path)) as running:
        with nginx(tmp_path, outer, f"location / {{ proxy_pass {server.url}; }}"):
            page = serving.open_demo(running, url, reduced_motion="reduce")
            expect(part(page, "cover")).to_contain_text(f"sent to localhost:{outer}")
            part(page, "start").click()
            expect(part(page, "status")).to_contain_text("does not let WebSockets through")
            part(page, "stop").click()
            expect(serving.upload(page, real.photos("rahman", "W")[0]).locator(".hs-result")).to_have_text("W")
        with nginx(tmp_path, outer, documented.replace("7860", str(server.port))):
            page.get_by_role("tab", name="Read").click()
            part(page, "start").click()
            expect(part(page, "text")).to_contain_text("V")
            proxy = serving.Server(server.process, outer, tmp_path)
            assert proxy.request("/config", Origin="https://other.example")[0] == 403

            page.goto(f"{url}/dashboard/inspect?run={private.name}")
            expect(page.get_by_text("There is no run called")).to_be_visible()
            page.get_by_role("button", name="Choose another").click()
            expect(page.get_by_text("These results have no weights")).to_be_visible()
            assert "private-data" not in page.content()
            page.get_by_role("link", name="Data").click()
            for token, expected in (("guess", "That is not the token"), ("open sesame", "Samples: 1,7")):
                page.get_by_label("Owner's token", exact=True).fill(token)
                page.get_by_role("button", name="Unlock").click()
                expect(page.get_by_text(expected)).to_be_visible()
                serving.settle(page)
            stranger = serving.open_page(running, f"{url}/dashboard/train")
            expect(stranger.get_by_role("heading", name="Unlock")).to_be_visible()


def scanned(picture):
    return cv2.QRCodeDetector().detectAndDecode(picture)[0]


def test_firefox_writes_david_over_https(real, tmp_path):
    _require(firefox.programs(), "needs Firefox and geckodriver on PATH")

    port = serving.free_port()
    url, command = (
        f"https://127.0.0.1:{port}",
        [*COMMAND, "serve", "--https", "--host", "127.0.0.1", "--port", str(port)],
    )
    # Told that it is a Space, it behaves as on a network, and still listens only here.
    with serving.server(tmp_path, port, command, SPACE_ID="owner/space") as server, firefox.firefox() as driver:
        rows = [line for line in server.log.splitlines() if "█" in line]
        squares = [[cell in light for cell in row] for row in rows for light in ("█▀", "█▄")]
        assert scanned(np.pad(np.kron(squares[:-1], np.full((8, 8), 255)), 32, constant_values=255).astype("u1")) == url

        trusting = ssl.create_default_context(cafile=tmp_path / "https" / "issuer.crt")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(0, trusting))
        assert b"PRIVATE" not in direct.open(f"{url}/handspan/certificate.crt").read()

        driver.get(url)
        driver.implicitly_wait(serving.PATIENCE)

        def find(name):
            return driver.find_element(By.CSS_SELECTOR, f".hs-live[data-ready] [data-part={name}]")

        assert f"sent to 127.0.0.1:{port}" in find("cover").text

        def start(prelude=""):
            driver.execute_script(prelude + film.CAMERA)  # Firefox's own fake camera shows only colours
            find("start").click()

        start()
        film.play(lambda script: driver.execute_script(f"return {script}"), film.david())
        assert find("text").text.strip() == "DAVID"
        assert driver.execute_script("return film.asVideo === film.sent")
        find("stop").click()

        # As a Firefox before 130 would. It sends whatever is in view, at a rate of its own.
        driver.refresh()
        older = """delete window.VideoEncoder; delete HTMLVideoElement.prototype.requestVideoFrameCallback;
            window.framesRead = 0; addEventListener("handspan:frame", () => window.framesRead++);"""
        start(older)
        driver.execute_script("film.add(arguments[0])", film.david()[:1])
        wait_until(lambda: driver.execute_script("return framesRead > 5 && !film.asVideo"))


def test_a_certificate_is_kept_until_the_address_changes():
    first = certificate_for(["192.168.1.7", "localhost"]).with_key.read_bytes()
    assert certificate_for(["192.168.1.7"]).with_key.read_bytes() == first
    moved = certificate_for(["10.0.0.3", "localhost"])
    assert moved.with_key.read_bytes() != first
    assert moved.with_key.stat().st_mode & 0o077 == 0
    moved.with_key.write_text("cut short")
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate_for(["10.0.0.3"]).with_key)


def test_the_address_for_phones_is_the_wifi_one(monkeypatch):
    interfaces = {
        "lo": "127.0.0.1",
        "docker0": "172.17.0.1",
        "vEthernet (WSL)": "192.168.64.1",
        "unplugged": "192.168.0.5",
        "eth1": "169.254.3.3",
        "Wi-Fi": "10.1.2.3",
    }
    entries = {name: [SimpleNamespace(family=socket.AF_INET, address=ip)] for name, ip in interfaces.items()}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {n: SimpleNamespace(isup=n != "unplugged") for n in entries})
    assert addresses.network_addresses() == ["10.1.2.3", "192.168.64.1", "172.17.0.1"]
    (access := Access()).listen_on("0.0.0.0", 7860, https=True)
    assert (access.address, access.reaches_phones) == ("https://10.1.2.3:7860", True)
    assert scanned(cv2.imdecode(np.frombuffer(qr.qr_png(access.address), np.uint8), 0)) == access.address


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("https://Signs.Example.org:443/", "https://signs.example.org"),
        (" http://[::1]:8080", "http://[::1]:8080"),
        ("https://gebärden.example", "https://xn--gebrden-7wa.example"),
        ("signs.example.org", "a whole address"),
        ("localhost:8080", "a whole address"),
        ("https://example.org:port", "a whole address"),
        ("https://example.org/signs", "under a path"),
    ],
)
def test_a_public_url_is_taken_as_people_type_it(given, expected):
    try:
        (access := Access()).listen_on("127.0.0.1", 7860, public_url=given)
    except HandspanError as error:
        assert expected in str(error)
    else:
        assert (access.address, access.is_public) == (expected, True)
