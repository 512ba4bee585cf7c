import base64
import json
import os
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from handspan import HandspanError
from handspan_apps.spaces_staging import stage
from tests.support import serving
from tests.support.made import handspan, run, small_dataset
from tests.support.recordings import ROOT

COMMIT = "a" * 40


@contextmanager
def local_site(answer):
    """`answer(method, path, body)` gives the content, as bytes or as JSON."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            content = answer(
                self.command, urlsplit(self.path).path, self.rfile.read(int(self.headers["Content-Length"] or 0))
            )
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(200)
            for name, value in {
                "Content-Length": len(content),
                "Content-Type": "text/html",
                "ETag": f'"{abs(hash(content))}"',
                "X-Repo-Commit": COMMIT,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        do_GET = do_HEAD = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site.server_port
        site.shutdown()


def hub_environment(port, tmp_path):
    """With none of the developer's own settings for the Hub."""
    return {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_TOKEN": "hf_test",
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_DISABLE_XET": "1",
    }


def test_a_staged_space_runs_inside_another_sites_frame(real, david_camera, tmp_path):
    finished = run("mlp-l2-first", small_dataset(letters="DAVI"), epochs=40)
    stage(tmp_path / "space", ["asl-letters", finished.name], docker=False)
    assert "torch==2.11.0" in (tmp_path / "space" / "requirements.txt").read_text()
    assert 'python_version: "3.12"' in (tmp_path / "space" / "README.md").read_text("utf-8")
    port = serving.free_port()
    space = {
        "SYSTEM": "spaces",
        "SPACE_ID": "owner/space",
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
    }
    # A fresh environment with only the Space's requirements can be given; docs/hosting.md says how.
    command = [os.environ.get("HANDSPAN_SPACE_PYTHON", sys.executable), "app.py"]
    frame = f'<iframe src="http://127.0.0.1:{port}" allow="camera" width="1200" height="800"></iframe>'.encode()
    with (
        serving.server(tmp_path / "run", port, command, tmp_path / "space", **space) as server,
        local_site(lambda *_: frame) as site,
        serving.browser(david_camera) as chromium,
    ):
        assert finished.name in server.request("/api/models")[1]
        inside = serving.open_page(chromium, f"http://localhost:{site}").frame_locator("iframe")
        inside.locator(".hs-live[data-ready] [data-part=start]").click()
        expect(serving.part(inside, "text")).to_contain_text("AVID")
        serving.part(inside, "stop").click()
        expect(serving.upload(inside, real.photos("rahman", "W")[0]).locator(".hs-result")).to_have_text("W")
        inside.get_by_role("link", name="Dashboard").click()
        inside.get_by_role("link", name="Data").click()
        inside.get_by_label("Owner's token", exact=True).fill(server.log.split("token is ")[1].split()[0])
        inside.get_by_role("button", name="Unlock").click()
        inside.get_by_text("Import", exact=True).click()
        inside.get_by_label("Dataset to make or add to").fill("framed")
        inside.locator("input[type=file]").first.set_input_files(real.FORMATS / "xyz-table" / "asl_landmarks.csv")
        expect(inside.get_by_role("button", name="Remove asl_landmarks.csv")).to_be_visible()
        inside.locator(".st-key-import-start button").click()
        expect(inside.get_by_text("Added 128 samples")).to_be_visible()


def test_staging_replaces_only_its_own_files(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("x")
    with pytest.raises(HandspanError, match="not empty"):
        stage(tmp_path / "mine", [], docker=False)
    stage(tmp_path / "space", [], docker=False)
    (tmp_path / "space" / "notes.txt").write_text("x")
    stage(tmp_path / "space", ["asl-words"], docker=True)
    assert {"notes.txt", "Dockerfile"} == {"notes.txt", "Dockerfile", "app.py"} & {
        path.name for path in (tmp_path / "space").iterdir()
    }
    assert '"--model", "asl-words"' in (tmp_path / "space" / "Dockerfile").read_text()


def test_a_push_uploads_the_staged_files_to_a_stand_in_for_the_hub(tmp_path):
    created, uploaded = [], {}

    def hub(method, path, body):
        if path.endswith("/repos/create"):
            created.append(json.loads(body))
            return {"url": f"http://127.0.0.1:{port}/spaces/me/signs"}
        if "/preupload/" in path:
            return {
                "files": [
                    {"path": file["path"], "uploadMode": "regular", "shouldIgnore": False}
                    for file in json.loads(body)["files"]
                ]
            }
        if "/commit/" in path:
            files = [row["value"] for row in map(json.loads, body.splitlines()) if row["key"] == "file"]
            uploaded.update({file["path"]: base64.b64decode(file["content"]) for file in files})
            return {"commitUrl": f"http://127.0.0.1:{port}/spaces/me/signs/commit/{COMMIT}", "commitOid": COMMIT}
        return [] if "/tree/" in path else {}

    stage(tmp_path / "space", [], docker=False)
    (tmp_path / "space" / "private.txt").write_text("x")
    with local_site(hub) as port:
        done = handspan("space", tmp_path / "space", "--push", "me/signs", env=hub_environment(port, tmp_path))
    assert done.returncode == 0, done.stderr
    assert (created[0]["sdk"], created[0]["hardware"]) == ("gradio", "zero-a10g")
    assert (
        uploaded["models/asl-letters/model.safetensors"] == (ROOT / "models/asl-letters/model.safetensors").read_bytes()
    )
    assert {"app.py", "core/handspan/errors.py", "private.txt"} - uploaded.keys() == {"private.txt"}


def test_a_model_loads_by_its_hub_id(real, tmp_path):
    files = {file.name: file.read_bytes() for file in (ROOT / "models" / "asl-letters").iterdir()} | {"run_me.py": b"1"}

    def hub(method, path, body):
        if "/tree/" in path:
            return [
                {"type": "file", "path": name, "size": len(content), "oid": COMMIT} for name, content in files.items()
            ]
        return (
            files[path.rpartition("/")[2]]
            if "/resolve/" in path
            else {"id": "me/letters", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
        )

    with local_site(hub) as port:
        done = handspan(
            "recognize", real.photos("rahman", "W")[0], "--model", "me/letters", env=hub_environment(port, tmp_path)
        )
    assert ": W (" in done.stdout, done.stderr
    assert not list(tmp_path.rglob("run_me.py"))


def test_the_wheel_works_outside_the_checkout(real, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = subprocess.check_output(
        [sys.executable, "-c", "from handspan.workspace import BUNDLED; print(BUNDLED)"], text=True, **installed
    )
    assert where.strip() == str(tmp_path / "site" / "handspan" / "bundled")
    assert ": W (" in handspan("recognize", real.photos("rahman", "W")[0], **installed).stdout
    assert handspan("space", "space", "--docker", **installed).returncode == 0
    with serving.server(tmp_path / "run", cwd=tmp_path, PYTHONPATH=str(tmp_path / "site")) as server:
        assert [server.request(path)[0] for path in ("/", "/dashboard/", "/handspan/static/live.js")] == [200] * 3
