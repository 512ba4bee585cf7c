"""What another program gets from one server: over HTTP, on the socket, and through the examples."""

import itertools
import json
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from handspan_apps import cli, limits
from handspan_apps.api import schemas
from tests.support import film, serving, sockets
from tests.support.made import COMMAND, hand
from tests.support.recordings import ROOT
from tests.support.sockets import answer_to, as_mediapipe, landmarks_message, open_model, picture_message

BLACK = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def own_site():
    return f"http://localhost:{serving.free_port()}"


@pytest.fixture(scope="module")
def server(tmp_path_factory, own_site):
    port = serving.free_port()
    command = [*COMMAND, "serve", "--port", str(port), "--allow-origin", f"{own_site}/"]
    with serving.server(tmp_path_factory.mktemp("api"), port, command) as running:
        yield running
        assert running.uploads == []
    assert "Traceback" not in running.log, running.log


@pytest.fixture
def api(server):
    with httpx.Client(base_url=f"{server.url}/api", trust_env=False, timeout=serving.PATIENCE) as client:
        yield client


@pytest.fixture
def socket(server):
    with connect(server.socket_url, proxy=None) as connection:
        assert open_model(connection)["type"] == "opened"
        yield connection


def test_a_file_gets_the_answer_of_the_command_line(real, server, api, monkeypatch):
    photo, (word, clip) = real.photos("rahman", "W")[0], real.clips_of_signer("11", 6)[1]
    for file, options, text in ((photo, {}, "W"), (clip, {"model": "asl-words", "vocabulary": f"help,{word}"}, word)):
        monkeypatch.chdir(file.parent)
        flags = [f"--{name}={value}" for name, value in options.items()]
        printed = json.loads(CliRunner().invoke(cli.app, ["recognize", file.name, "--json", *flags]).stdout)
        assert api.post("/recognize", data=options, files={"file": (file.name, file.read_bytes())}).json() == printed
        assert schemas.Reading(**printed).text == text
    assert {guess["label"] for guess in printed["top"]} == {"help", word}
    listed = {"file": clip.read_bytes(), "vocabulary": ("list.txt", f"\ufeffHelp\r\n{word}\r\n".encode())}
    assert api.post("/recognize?model=asl-words", files=listed).json()["top"] == printed["top"]

    client = Client(server.url, verbose=False)
    assert client.predict(handle_file(photo), api_name="/recognize")["text"] == "W"
    with pytest.raises(AppError, match="needs a video"):
        client.predict(handle_file(photo), model="asl-words", api_name="/recognize")
    client.close()


def test_the_models_and_the_routes_are_described(api):
    models = {model["name"]: model for model in api.get("/models").json()["models"]}
    assert (models["asl-letters"]["is_default"], models["asl-letters"]["labels"][:2]) == (True, ["A", "B"])
    assert api.get("/models/asl-words").json() == models["asl-words"]
    assert (len(models["asl-words"]["labels"]), models["asl-words"]["reads_pictures"]) == (100, False)
    described = api.get("/", follow_redirects=True)
    assert set(described.json()["paths"]) == {"/models", "/models/{name}", "/recognize", "/recognize/landmarks"}
    assert described.json()["servers"] == [{"url": "/api"}]
    assert "$defs" not in described.text


def test_landmarks_are_read_alike_in_python_over_http_and_on_the_socket(letters, api, socket):
    still = {"aspect": sockets.ASPECT, "result": as_mediapipe(hand("W"))}
    expected = letters.recognize_landmarks(**still).to_json()
    assert (expected["text"], api.post("/recognize/landmarks", json=still).json()["top"]) == ("W", expected["top"])

    frames = sockets.spelling("WAY")
    for thrift in (1, 4):
        with letters.fork().stream() as stream:
            stream.classifier.thrift = thrift
            for time, result in frames:
                stream.feed_landmarks(result, time, aspect=sockets.ASPECT)
            assert stream.finish().text == "WAY"
    # On a clock that has run for decades.
    video = {"aspect": sockets.ASPECT, "frames": [{"time": 1.8e9 + time, "result": result} for time, result in frames]}
    assert api.post("/recognize/landmarks", json=video).json()["text"] == "WAY"
    segments = []
    for frame in frames:
        reply = answer_to(socket, landmarks_message(*frame))
        assert reply["type"] == "frame"
        if change := reply.get("text"):
            segments = [s for s in segments if s["start"] < change["since"]] + change["segments"]
    assert [segment["label"] for segment in segments] == list("WAY")


def test_each_mistake_gets_its_status_and_a_sentence(server, api, tmp_path):
    def with_file(content=None, **fields):
        return api.post("/recognize", data=fields, files={"file": content or sockets.jpeg(BLACK)})

    def with_landmarks(times=None, **fields):
        result = as_mediapipe(hand("W"))
        source = {"frames": [{"time": time, "result": result} for time in times]} if times else {"result": result}
        return api.post("/recognize/landmarks", json={"aspect": 1.5, **source, **fields})

    (words := tmp_path / "private.txt").write_text("book")
    assert (with_file().status_code, with_file().json()["label"]) == (200, None)
    for response, status, words_of_it in (
        (api.post("/recognize"), 400, "curl -F"),
        (api.post("/recognize", data={"file": "photo.jpg"}), 400, "curl -F"),
        (api.post("/recognize", content=b"--", headers={"content-type": "multipart/form-data"}), 400, "boundary"),
        (with_file(modle="asl-words"), 400, "no field called 'modle'"),
        (api.post("/recognize", files=[("file", b"x")] * 50), 400, "Too many files"),
        (
            api.post("/recognize", content=b"x", headers={"content-type": "multipart/form-data; boundary=b"}),
            400,
            "multipart",
        ),
        (api.get("/recognize"), 405, "takes POST"),
        (api.get("/recognise"), 404, "no such route"),
        (api.get("/models/nothing"), 404, "not on offer"),
        (with_file(model=str(ROOT / "models" / "asl-words")), 404, "not on offer"),
        (with_file(b"plain text"), 422, "not a picture or a video"),
        (with_file(model="asl-words"), 422, "needs a video"),
        (with_file(model="asl-words", vocabulary=str(words)), 422, "no sign for"),
        (api.post("/recognize/landmarks", content=b"{"), 400, "not valid JSON"),
        (api.post("/recognize/landmarks", json={"result": {}}), 400, "'aspect' is missing"),
        (api.post("/recognize/landmarks", json={"aspect": 1}), 400, "either `result`"),
        (with_landmarks(result={"hands": []}), 422, "not a result of MediaPipe"),
        (with_landmarks([0, 1], model="asl-words"), 422, "Frame 0: This model needs the shoulders"),
        (with_landmarks([0, 0.1, 0.1]), 422, "Frame 2: its time must be later"),
        (with_landmarks([1000, 1033, 1066]), 422, "milliseconds"),
        (api.post("/recognize/landmarks", content=b"[]," * limits.MAX_LANDMARKS_VALUES), 413, "2,500,000 values"),
        (with_landmarks([0, 1, 2, 1000]), 413, "15 minutes"),
    ):
        assert (response.status_code, words_of_it in response.json()["error"]) == (status, True), response.text
    assert httpx.post(f"{server.url}/gradio_api/upload", files={"a": (None, "b")}, trust_env=False).status_code == 400
    too_long = server.request("/api/recognize/landmarks", b"", Content_Length=str(20 * limits.MEGABYTE))
    assert too_long == (413, '{"error":"That is larger than the limit of 16 MB."}')


def test_only_the_allowed_site_may_call_and_only_the_api(server, api, own_site):
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "content-type"}
    for origin, allowed in ((own_site, own_site), ("http://localhost:1", None), ("null", None)):
        for response in (
            api.options("/recognize/landmarks", headers={"origin": origin, **asking}),
            api.get("/models", headers={"origin": origin}),
        ):
            assert response.headers.get("access-control-allow-origin") == allowed
            assert response.status_code == (200 if allowed else 403)
    assert "--allow-origin" in response.json()["error"]
    assert server.request("/config", Origin=own_site)[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{server.port}/dashboard/_stcore/stream", origin=own_site, proxy=None)


def test_video_goes_on_after_a_gap_a_bad_frame_or_a_flood(socket):
    key, *rest = sockets.vp8([BLACK + shade for shade in range(100)])
    clock = itertools.count()

    def sent(content):
        return answer_to(socket, picture_message(next(clock) / 30, content))

    assert sent(rest[0])["needs_key_frame"]
    assert [sent(frame)["type"] for frame in (key, *rest[:3])] == ["frame"] * 4
    assert sent(key[:16])["needs_key_frame"] and sent(rest[3])["needs_key_frame"]
    assert "2.1 megapixels" in sent(key[:10] + b"\xff\x3f\xff\x3f" + key[14:])["message"]
    assert "2.1 megapixels" in sent(sockets.jpeg(np.zeros((1300, 2000, 3), np.uint8)))["message"]
    assert "cut short" in sent(sockets.jpeg(BLACK)[:200])["message"]
    for stamp in (0, float("nan"), float("inf")):
        assert "later than the last" in answer_to(socket, picture_message(stamp, sockets.jpeg(BLACK)))["reason"]
    # In one write, so that they come faster than they can be read, however slow this test is.
    flood = (Frame(Opcode.BINARY, picture_message(next(clock) / 30, frame)) for frame in (key, *rest))
    socket.socket.sendall(b"".join(frame.serialize(mask=True) for frame in flood))
    replies = [sockets.reply(socket) for _ in range(100)]
    assert {reply["type"] for reply in replies} == {"frame", "dropped"}
    assert not any("message" in reply for reply in replies)
    serving.wait_until(lambda: sent(key)["type"] == "frame")
    socket.send(bytes(limits.MAX_FRAME_BYTES + 1))
    with pytest.raises(ConnectionClosed, match="under 1,000,000 bytes"):
        sockets.reply(socket)


def test_bad_landmarks_cost_one_frame(socket):
    assert "'time' is missing" in answer_to(socket, '{"type": "landmarks"}')["message"]
    assert "21 landmarks" in answer_to(socket, landmarks_message(0, as_mediapipe(hand("W")[:20])))["message"]
    replies = [answer_to(socket, landmarks_message(33.3 * index, {})) for index in range(8)]
    assert replies[0]["state"] == "no hand"
    assert any("milliseconds" in reply.get("message", "") for reply in replies)
    socket.send("nonsense")
    assert sockets.reply(socket)["type"] == "error"
    socket.send("[]," * limits.MAX_JSON_VALUES)
    assert "200,000 values" in sockets.reply(socket)["message"]
    # The server hangs up while the rest is still being sent, and its reason may be lost in that.
    with pytest.raises(ConnectionClosed, match=r"1009|no close frame"):
        socket.send("x" * (limits.MAX_MESSAGE_MEGABYTES * limits.MEGABYTE + 1))
        sockets.reply(socket)


def test_a_full_server_says_so_and_has_room_again_afterwards(server):
    def answers(count, message):
        outcomes = []
        with ExitStack() as visitors:
            for _ in range(count):
                visitor = visitors.enter_context(connect(server.socket_url, proxy=None))
                try:
                    visitor.send(message)
                    outcomes.append(sockets.reply(visitor)["type"])
                except ConnectionClosed as closed:
                    outcomes.append((closed.rcvd.code, closed.rcvd.reason))
        return outcomes

    for most, what, message, usual in (
        (limits.MAX_CAMERAS, "cameras", picture_message(0, sockets.jpeg(BLACK)), "dropped"),
        (limits.MAX_VISITORS, "visitors", '{"type": "ping"}', "pong"),
    ):
        expected = [usual] * most + [(1013, f"The server is full, with {most} {what}.")]
        serving.wait_until(lambda: answers(most + 1, message) == expected)  # noqa: B023


def test_the_webcam_script_writes_david(real, server, tmp_path):
    video = real.write_video(tmp_path / "david.mp4", real.webcam_frames("david.mp4")[::3])
    command = [sys.executable, ROOT / "examples" / "webcam.py", video, server.socket_url]
    assert subprocess.check_output(command, text=True).splitlines()[-1] == "DAVID"


def test_the_example_page_reads_a_file_and_the_camera(real, server, own_site, chromium, tmp_path):
    source = (ROOT / "examples" / "page.html").read_text("utf-8").replace("http://localhost:7860", server.url)
    (page_file := tmp_path / "index.html").write_text(source, "utf-8")
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ExitStack() as running:
        site = running.enter_context(ThreadingHTTPServer(("127.0.0.1", urlsplit(own_site).port), files))
        threading.Thread(target=site.serve_forever, daemon=True).start()
        running.callback(site.shutdown)
        b = running.enter_context(serving.browser(film.still_camera(tmp_path)))
        page = serving.open_page(b, own_site)
        page.locator("#file").set_input_files(page_file)
        expect(page.locator("#text")).to_contain_text("not a picture or a video")
        page.locator("#file").set_input_files(real.photos("rahman", "W")[0])
        expect(page.locator("#text")).to_have_text("W")
        page.locator("#start").click()
        expect(page.locator("#text")).to_contain_text("V")
