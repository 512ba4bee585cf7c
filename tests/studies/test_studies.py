import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from handspan.models.config import read_config
from handspan.networks import preset, varied
from handspan.processes import owner_lock
from handspan.studies.comparisons import Comparison
from handspan.studies.definitions import Definition, Plan
from handspan.studies.planning import create_study, plan_runs
from handspan.studies.records import read_study
from handspan.studies.running import cancel_study, run_study, start_study
from handspan.studies.study_files import parse_definition
from handspan.training.runs import create_run, list_runs, read_run
from handspan.training.trainer import execute_run
from handspan.workers import Crashed, run_tasks
from tests.support.made import COMMAND, small_dataset
from tests.support.serving import wait_until


def test_variants_get_the_same_data_unless_that_is_what_they_compare():
    small_dataset()

    def planned(text):
        return plan_runs(parse_definition(f'data = "small"\nfolds = 1\nseeds = 1\nepochs = 1\n{text}', "mine"))

    results = [execute_run(create_run(c)).result for c in planned('variants = ["handshape", "mlp-base"]')]
    assert [(result["train_samples"], result["validation_samples"]) for result in results] == [(48, 24)] * 2
    configs = planned('[[variant]]\npreset = "mlp-base"\nsweep = {refit = [false, true]}')
    assert [config.recipe.refit for config in configs] == [False, True]


def short_study(title="short", *extra):
    return create_study(
        Definition(
            title,
            [preset("mlp-base"), preset("mlp-l2-first"), *extra],
            plan=Plan(data="small", folds=1, seeds=2, epochs=3),
        )
    )


def test_two_studies_at_once_share_their_runs_and_a_divergence_stops_nothing():
    small_dataset()
    wild = varied(preset("mlp-l2-first"), name="wild", optimizer="sgd", learning_rate=1e20)
    with ThreadPoolExecutor() as pool:
        plain, mixed = pool.map(lambda folder: run_study(folder, jobs=1), [short_study(), short_study("other", wild)])
    assert [run.state for run in mixed.runs] == ["finished", "finished", "diverged"] * 2
    assert (plain.runs, len(list_runs())) == ([run for run in mixed.runs if run.test], 6)
    assert (Comparison(mixed, "signer").rows[-1]["diverged"], mixed.waiting) == (2, [])


def test_a_killed_study_keeps_its_finished_runs_resumes_in_the_background_and_can_be_cancelled(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    small_dataset()
    text = 'data = "small"\nfolds = 1\nseeds = 1\n[[variant]]\npreset = "mlp-base"\n'
    text += "sweep = {epochs = [1, 2, 10_000_000, 20_000_000, 3]}"  # two never end by themselves
    (tmp_path / "mine.toml").write_text(text)
    folder = create_study(parse_definition(text, "mine"))
    kept, damaged, killed, endless, _ = (run.folder for run in read_study(folder).runs)

    def states():
        study = read_study(folder)
        return study.state, [run.state for run in study.runs]

    with subprocess.Popen([*COMMAND, "study", tmp_path / "mine.toml"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: read_run(killed).state == "running")
        finally:
            for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children()]:
                member.kill()
    wait_until(lambda: read_run(killed).state != "running")
    assert states() == ("interrupted", ["finished", "finished", "interrupted", "queued", "queued"])

    modified, config = (kept / "result.json").stat().st_mtime_ns, read_config(killed)
    (damaged / "result.json").write_text("{")
    (killed / "config.json").unlink()
    config.model_copy(update={"recipe": varied(config.recipe, epochs=1)}).save(killed)  # so that it can finish
    start_study(folder)
    try:
        wait_until(lambda: read_run(endless).history.get("loss"))
    finally:
        cancel_study(folder)
    wait_until(lambda: states()[0] != "running")
    assert states() == ("cancelled", ["finished", "finished", "finished", "cancelled", "queued"])
    assert (kept / "result.json").stat().st_mtime_ns == modified


@pytest.mark.parametrize("ordered", [True, False])
def test_an_item_that_kills_its_worker_takes_no_other_with_it(ordered):
    results = run_tasks(lambda n: os._exit(1) if n == 3 else n * n, range(1, 8), jobs=2, ordered=ordered)
    assert dict(results) == {n: Crashed() if n == 3 else n * n for n in range(1, 8)}


@pytest.fixture(scope="module")
def cluster():
    """A Ray cluster of its own, on loopback, with usage reporting off. Its two GPUs need not exist."""
    code = (
        "import sys, ray;"
        "head = ray.init(num_cpus=2, num_gpus=2, include_dashboard=False, object_store_memory=10**8,"
        "_node_ip_address='127.0.0.1');"
        "print(head.address_info['gcs_address'], flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"},
    ) as head:
        yield head.stdout.readline().strip(), psutil.Process(head.pid)


def test_ray_tasks_reserve_a_gpu_each_and_so_land_on_different_ones(cluster, tmp_path):
    def seen(number):
        (tmp_path / f"{number}.here").touch()
        while len(list(tmp_path.glob("*.here"))) < 2:
            time.sleep(0.05)
        return os.environ["CUDA_VISIBLE_DEVICES"]

    assert sorted(gpu for _, gpu in run_tasks(seen, [1, 2], ray_address=cluster[0], gpu_share=1)) == ["0", "1"]


def busy_workers(head):
    """Ray names a worker after its task."""
    found = []
    for worker in head.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [worker] * ("lambda" in " ".join(worker.cmdline()))
    return found


def test_ray_gives_the_local_results_and_a_killed_worker_loses_nothing(real, cluster, tmp_path, monkeypatch):
    from handspan.datasets.importing import import_sources

    address, head = cluster

    def prepared(place, ray_address):
        monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / place))
        sources = [real.PHOTOS / "cortic" / letter for letter in "AB"]
        import_sources(sources, "small", jobs=1, ray_address=ray_address)
        return read_study(short_study())

    def made(place, runs):
        files = [tmp_path / place / "datasets/small/frames.f32", *(run.folder / "model.safetensors" for run in runs)]
        return [file.read_bytes() for file in files]

    local = made("local", [execute_run(run.folder, "cpu") for run in prepared("local", None).runs])
    study = prepared("ray", address)
    wait_until(lambda: not busy_workers(head))
    with ThreadPoolExecutor() as pool, owner_lock(study.runs[0].folder):  # its worker cannot end before it is killed
        done = pool.submit(run_study, study.folder, jobs=1, ray_address=address)
        wait_until(lambda: busy_workers(head))[0].kill()
    assert made("ray", done.result().runs) == local
