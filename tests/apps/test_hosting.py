"""Reaching the server from elsewhere: through nginx, and over HTTPS from another browser."""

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
from selenium.webdriver.support.wait import WebDriverWait
from websockets.sync.client import connect

from handspan import HandspanError
from handspan_apps import addresses, qr
from handspan_apps.access import Access
from handspan_apps.certificates import certificate_for
from tests.conftest import _require
from tests.support import firefox, serving, sockets
from tests.support.made import COMMAND
from tests.support.recordings import ROOT
from tests.support.serving import part, wait_until

_COUNT_FRAMES = "window.framesRead = 0; addEventListener('handspan:frame', () => window.framesRead++)"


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


def test_behind_nginx(real, david_camera, tmp_path):
    _require(_nginx(), "needs nginx")
    inner, outer = serving.free_port(), serving.free_port()
    url = f"http://localhost:{outer}"
    command = [*COMMAND, "serve", "--port", str(inner), "--public-url", f"{url}/"]
    documented = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "hosting.md").read_text("utf-8"), re.S)[1]
    with (
        serving.server(tmp_path, inner, command, HANDSPAN_TOKEN="sesame") as server,
        serving.browser(david_camera) as b,
    ):
        with nginx(tmp_path, outer, f"location / {{ proxy_pass {server.url}; }}"):
            page = serving.open_demo(b, url)
            expect(part(page, "cover")).to_contain_text(f"sent to localhost:{outer}")
            part(page, "start").click()
            expect(part(page, "status")).to_contain_text("does not let WebSockets through")
            part(page, "stop").click()
            expect(serving.upload(page, real.photos("rahman", "W")[0]).locator(".hs-result")).to_have_text("W")
        with nginx(tmp_path, outer, documented.replace("7860", str(inner))):
            page.get_by_role("tab", name="Read").click()
            page.evaluate(f"() => {{ {_COUNT_FRAMES} }}")
            part(page, "start").click()
            page.wait_for_function("framesRead > 5")
            page.goto(f"{url}/dashboard/train")
            expect(page.get_by_role("heading", name="Unlock")).to_be_visible()  # nobody is the owner just by arriving
            proxy = serving.Server(server.process, outer, tmp_path)
            assert proxy.request("/config", Origin="https://other.example")[0] == 403
    assert "Traceback" not in server.log


def scanned(picture):
    return cv2.QRCodeDetector().detectAndDecode(picture)[0]


def test_firefox_writes_david_over_https(real, tmp_path):
    _require(firefox.programs(), "needs Firefox and geckodriver on PATH")

    port = serving.free_port()
    url, command = (
        f"https://127.0.0.1:{port}",
        [*COMMAND, "serve", "--https", "--host", "127.0.0.1", "--port", str(port)],
    )
    camera = real.write_video(tmp_path / "david.webm", real.webcam_frames("david.mp4")[::2], "libvpx")
    # Told that it is a Space, it behaves as on a network, and still listens only here.
    with serving.server(tmp_path, port, command, SPACE_ID="owner/space") as server, firefox.firefox() as driver:
        rows = [line for line in server.log.splitlines() if "█" in line]
        squares = [[cell in light for cell in row] for row in rows for light in ("█▀", "█▄")]
        assert scanned(np.pad(np.kron(squares[:-1], np.full((8, 8), 255)), 32, constant_values=255).astype("u1")) == url

        trusting = ssl.create_default_context(cafile=tmp_path / "https" / "issuer.crt")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(0, trusting))
        assert b"PRIVATE" not in direct.open(f"{url}/handspan/certificate.crt").read()
        with connect(f"wss://127.0.0.1:{port}/handspan/live", ssl=trusting, proxy=None) as visitor:
            assert sockets.open_model(visitor)["type"] == "opened"

        driver.get(url)
        driver.implicitly_wait(serving.PATIENCE)

        def find(name):
            return driver.find_element(By.CSS_SELECTOR, f".hs-live[data-ready] [data-part={name}]")

        assert f"sent to 127.0.0.1:{port}" in find("cover").text
        firefox.use_as_camera(driver, camera)
        driver.execute_script(
            "const send = WebSocket.prototype.send; window.sizes = [];"
            "WebSocket.prototype.send = function (data) { sizes.push(data.length); send.call(this, data); }"
        )
        find("start").click()
        WebDriverWait(driver, serving.PATIENCE).until(lambda _: "DAVID" in find("text").text)
        assert np.median(driver.execute_script("return sizes")) < 8000  # video; a JPEG is 26,000 bytes
        find("stop").click()

        # As a Firefox before 130 would.
        driver.refresh()
        driver.execute_script("delete window.VideoEncoder; delete HTMLVideoElement.prototype.requestVideoFrameCallback")
        firefox.use_as_camera(driver, camera)
        driver.execute_script(_COUNT_FRAMES)
        find("start").click()
        wait_until(lambda: driver.execute_script("return framesRead > 5"))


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
