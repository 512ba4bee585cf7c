"""Reading files for the command line and for uploads, without a server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from handspan import HandspanError, Recognizer
from handspan.models.model import run_network
from handspan_apps import cli
from handspan_apps.budgets import Budget
from handspan_apps.cli import many_files
from handspan_apps.demo import uploads, zero_gpu_reading
from tests.support.made import run
from tests.support.serving import wait_until


@pytest.mark.parametrize("in_processes", [False, True])
def test_many_files_come_back_in_order(real, monkeypatch, in_processes):
    if in_processes:
        monkeypatch.setattr(many_files, "_MOST_THREADS", 1)
        monkeypatch.setattr(many_files, "_LONG_JOB_SECONDS", 0)
    files = [str(real.photos("rahman", letter)[0]) for letter in "WAY"]
    done = CliRunner().invoke(cli.app, ["recognize", files[0], "missing.jpg", *files[1:], "--jobs", "2", "--json"])
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["text"], bool(line["error"])) for line in lines] == [("W", 0), ("", 1), ("A", 0), ("Y", 0)]
    assert done.exit_code == 1


def test_a_video_past_the_length_limit_is_refused(real, letters, tmp_path):
    frames = [(time, np.zeros((48, 64, 3), np.uint8)) for time in (0, 500, 1000)]
    for file in (
        real.write_video(tmp_path / "a.mp4", frames),
        real.write_video(tmp_path / "a.webm", frames, "libvpx", options={"live": "1"}),
    ):
        with pytest.raises(HandspanError, match="15 minutes"):
            uploads.read_upload(letters, file)


def test_large_jobs_take_turns_and_small_ones_do_not_overtake_them():
    budget, order = Budget(10), []

    def job(amount):
        with budget.reserved(amount):
            order.append((amount, budget.take(10 - min(amount, 10) + 1)))

    with ThreadPoolExecutor() as threads, budget.reserved(6):
        for waiting, amount in enumerate((50, 1), 1):
            threads.submit(job, amount)
            wait_until(lambda: len(budget._queue) == waiting)  # noqa: B023
        assert order == []
    assert order == [(50, False), (1, False)]
    assert budget.take(10)


def test_on_zero_gpu_only_crops_go_to_the_gpu_and_the_reading_is_the_same(clips, karsl_copy, monkeypatch):
    recognizer = Recognizer(
        run("c3d", clips, "all", epochs=1, validation_share=0, width=1 / 32, half_size=True).folder, device="cpu"
    )
    file, lent = next((karsl_copy / "01" / "test" / "0075").iterdir()), []
    expected = uploads.read_upload(recognizer, file)
    on_gpu = zero_gpu_reading.run_on_gpu
    monkeypatch.setattr(uploads, "IS_ZERO_GPU", True)
    monkeypatch.setattr(zero_gpu_reading, "run_on_gpu", lambda *both: lent.append(both[1].shape) or on_gpu(*both))
    monkeypatch.setattr(recognizer.classifier.model.network, "embed", None)  # the server's own copy must not run
    reading = uploads.read_upload(recognizer, file)
    assert [shape[1:] for shape in lent] == [(16, 112, 112, 3)]
    assert (reading.text, len(reading.top)) == (expected.text, 3)
    assert dict(reading.top) == pytest.approx(dict(expected.top), abs=1e-4)


def test_threads_take_turns_on_a_gpu():
    inside = threading.Barrier(2)

    class Elsewhere:
        """A network on a device that is not the CPU, which notices company."""

        classes, head = 1, torch.nn.Identity()

        def parameters(self):
            yield torch.empty(1, device="meta")

        def features(self, inputs):
            return torch.zeros(1, 1)

        def embed(self, features):
            with pytest.raises(threading.BrokenBarrierError):
                inside.wait(0.2)
            return features

    with ThreadPoolExecutor(2) as threads:
        assert len(list(threads.map(lambda _: run_network(Elsewhere(), [torch.zeros(1, 1)]), "ab"))) == 2
