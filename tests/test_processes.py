import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from handspan import HandspanError, processes, storage, workspace
from handspan.processes import is_owned, owner_lock
from handspan.workers import run_tasks
from tests.support.serving import free_port, wait_until


@pytest.mark.parametrize("owned", [False, True])
def test_threads_that_ask_at_once_agree_on_whether_a_folder_is_owned(tmp_path, owned):
    with owner_lock(tmp_path) as lock, ThreadPoolExecutor(4) as pool:
        if not owned:
            lock.release()
        assert set(pool.map(is_owned, [tmp_path] * 300)) == {owned}


def test_asking_does_not_bring_a_deleted_folder_back(tmp_path):
    assert not is_owned(tmp_path / "gone")
    assert not (tmp_path / "gone").exists()


def test_a_missing_ray_cluster_is_refused_before_ray_starts_its_retries():
    with pytest.raises(HandspanError, match="No Ray cluster answers"):
        list(run_tasks(abs, [1], ray_address=f"127.0.0.1:{free_port()}"))


def test_on_windows_work_is_detached_by_creation_flags(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x8000000, raising=False)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        options = processes._detached()
    assert options == {"creationflags": 0x8000200}


def test_on_windows_a_worker_ends_with_a_process_that_is_not_its_direct_parent():
    code = "import sys, time; from handspan.workers import _end_with; _end_with(int(sys.argv[1])); time.sleep(999)"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as owner:
        worker = psutil.Popen([sys.executable, "-c", code, str(owner.pid)], stdout=subprocess.DEVNULL)
        try:
            wait_until(lambda: worker.num_threads() > 1)
            assert worker.poll() is None
            owner.kill()
            assert worker.wait(60) == 1
        finally:
            owner.kill()
            if worker.is_running():
                worker.kill()


def test_on_windows_a_write_waits_for_a_reader(tmp_path, monkeypatch):
    refusals = [PermissionError(), PermissionError()]

    def replace(source, target):
        if refusals:
            raise refusals.pop()
        os.rename(source, target)  # noqa: PTH104

    monkeypatch.setattr(Path, "replace", replace)
    storage.write_json(tmp_path / "progress.json", {"done": 1})
    assert storage.read_json(tmp_path / "progress.json") == {"done": 1}


@pytest.mark.parametrize("name", ["con", "AUX", "nul.zip", "com1", "LPT9 .txt"])
def test_a_windows_device_is_no_new_name(name):
    with pytest.raises(HandspanError, match="Windows"):
        workspace.checked_name(name)
    assert workspace.checked_name(f"my-{name}")
    if os.name != "nt":
        (workspace.datasets_folder() / name).mkdir(parents=True)
        assert workspace.checked_name(name) == name
