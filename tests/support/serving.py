"""A real server, and a real browser with a video for its camera."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PATIENCE = int(os.environ.get("HANDSPAN_TEST_PATIENCE", "60"))  # seconds
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    home: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def socket_url(self):
        return f"ws://127.0.0.1:{self.port}/handspan/live"

    @property
    def log(self):
        return (self.home / "server.log").read_text("utf-8")

    @property
    def uploads(self):
        return [
            file for file in self.home.glob("tmp/handspan-uploads-*/**/*") if file.is_file() and file.stat().st_size
        ]

    def request(self, path, data=None, method=None, **headers):
        """The status and the body."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        try:
            with _DIRECT.open(
                urllib.request.Request(self.url + path, data, headers, method=method), timeout=60
            ) as response:
                return response.status, response.read().decode(errors="replace")
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode(errors="replace")


@contextmanager
def server(home, port=None, command=None, cwd=None, **environment):
    port = port or free_port()
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    command = command or [sys.executable, "-m", "handspan_apps", "serve", "--port", str(port)]
    environment = os.environ | {"HANDSPAN_HOME": str(home), "TMPDIR": str(home / "tmp")} | environment
    with (home / "server.log").open("wb") as log:
        running = Server(subprocess.Popen(command, env=environment, cwd=cwd, stdout=log, stderr=log), port, home)
    try:
        wait_until(lambda: "Handspan is at" in running.log or running.process.poll() is not None)
        assert running.process.poll() is None, running.log
        yield running
    finally:
        running.process.terminate()
        try:
            running.process.wait(20)
        finally:
            running.process.kill()


def chromium_path():
    return os.environ.get("HANDSPAN_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def browser(camera=None, is_allowed=True):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    flags = [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-loopback-in-peer-connection",
    ]
    flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"] if camera else []
    flags += ["--use-fake-ui-for-media-stream" if is_allowed else "--use-fake-ui-for-media-stream=deny"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=chromium_path(), args=flags)
        try:
            yield chromium
        finally:
            chromium.close()


def open_page(chromium, url, init_script="", **context):
    page = chromium.new_context(**{"viewport": {"width": 1280, "height": 860}} | context).new_page()
    page.set_default_timeout(1000 * PATIENCE)
    if init_script:
        page.add_init_script(init_script)
    page.goto(url)
    return page


def open_demo(chromium, url, **context):
    page = open_page(chromium, url, **context)
    page.wait_for_selector(".hs-live[data-ready]")
    return page


def part(page, name):
    return page.locator(f"[data-part={name}]")


def upload(page, file):
    page.get_by_role("tab", name="Upload").click()
    page.locator("#upload input[type=file]").set_input_files(file)
    return page.locator("#result")


def settle(page):
    """Wait until the dashboard's script has run."""
    page.wait_for_timeout(200)
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    assert not page.get_by_test_id("stException").count(), page.inner_text("body")
