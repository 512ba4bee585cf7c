import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.networks import preset, varied
from handspan.studies.comparisons import leaderboard
from handspan.studies.definitions import Definition, Plan, parse_definition
from handspan.studies.planning import create_study, plan_runs
from handspan.studies.records import read_study
from handspan.studies.running import cancel_study, run_study, start_study
from handspan.training.runs import create_run, list_runs
from handspan.training.trainer import execute_run
from handspan.workers import Crashed, run_tasks
from tests.support.made import COMMAND, small_dataset
from tests.support.serving import wait_until


@given(
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["NA", "001", "=1+1", "عريض"]),
)
def test_a_study_file_reads_the_same_however_it_is_typed(line_end, case, name):
    lines = [
        "# mine",
        f"{case('seeds')} = 2",
        "",
        f"[[{case('variant')}]]",
        f'{case("preset")} = "{case("mlp-base")}"',
        f'name = "{name}"',
        f"{case('l2')} = [0, 0.01]",
    ]
    definition = parse_definition(line_end.join(lines), "mine")
    assert (definition.plan.seeds, definition.variants[0].name, definition.variants[0].settings["l2"]) == (
        2,
        name,
        [0, 0.01],
    )


def test_a_datasets_name_keeps_its_letter_case():
    small_dataset("MySigns")
    definition = parse_definition('data = "MySigns"\nsplit = "Signer"\nvariants = ["mlp-base"]', "mine")
    assert read_study(create_study(definition)).dataset == "MySigns"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = ", "not valid TOML"),
        ("seeds = 2", "at least one"),
        ("[[variant]]\nname = 'x'", "needs a preset"),
        ("seeds = 0\nvariants = ['mlp-base']", "seeds should be greater than 0"),
        ("families = ['mine.py']\nvariants = ['mlp-base']", "cannot load code"),
        ("[[variant]]\npreset = 'mlp-base'\nsweep = {epochs = 3}", "a list for each setting"),
        (f"[[variant]]\npreset = 'mlp-base'\nsweep = {{epochs = {[1] * 30}, momentum = {[0] * 30}}}", "limit of 500"),
        ("sedes = 2\nvariants = ['mlp-base']", "'sedes'"),
    ],
)
def test_a_wrong_study_file_says_why(text, message):
    with pytest.raises(HandspanError, match=message):
        parse_definition(text, "mine")


def test_a_sweep_makes_a_variant_for_each_combination_and_init_is_a_setting_like_any_other(tmp_path):
    text = f"""[[variant]]
preset = "mlp-batchnorm-one"
name = "mine"
[variant.sweep]
init = ["", {json.dumps(str(tmp_path / "old" / "model.safetensors"))}]
Learning-Rate = [0.1, 1e-3]
"""
    definition = parse_definition(text, "mine")
    assert [(variant.name, bool(variant.init), variant.learning_rate) for variant in definition.variants] == [
        ("mine init=none learning_rate=0.1", False, 0.1),
        ("mine init=none learning_rate=0.001", False, 0.001),
        ("mine init=old/model.safetensors learning_rate=0.1", True, 0.1),
        ("mine init=old/model.safetensors learning_rate=0.001", True, 0.001),
    ]
    assert len(definition.sweeps[0].points) == 4


def test_variants_get_the_same_data_unless_that_is_what_they_compare():
    small_dataset()

    def planned(text):
        return plan_runs(parse_definition(f'data = "small"\nfolds = 1\nseeds = 1\nepochs = 1\n{text}', "mine"))

    results = [execute_run(create_run(c)).result for c in planned('variants = ["handshape", "mlp-base"]')]
    assert [(result["train_samples"], result["validation_samples"]) for result in results] == [(48, 24)] * 2
    configs = planned('[[variant]]\npreset = "mlp-base"\nsweep = {refit = [false, true]}')
    assert [config.recipe.refit for config in configs] == [False, True]


def short_study(title="short", epochs=3, seeds=2, *extra):
    return create_study(
        Definition(
            title,
            [preset("mlp-base"), preset("mlp-l2-first"), *extra],
            plan=Plan(data="small", folds=1, seeds=seeds, epochs=epochs),
        )
    )


def test_two_studies_at_once_share_their_runs_and_a_divergence_stops_nothing():
    small_dataset()
    wild = varied(preset("mlp-l2-first"), name="wild", optimizer="sgd", learning_rate=1e20)
    with ThreadPoolExecutor() as pool:
        plain, mixed = pool.map(
            lambda folder: run_study(folder, jobs=1), [short_study(), short_study("other", 3, 2, wild)]
        )
    assert [run.state for run in mixed.runs] == ["finished", "finished", "diverged"] * 2
    assert (plain.runs, len(list_runs())) == ([run for run in mixed.runs if run.test], 6)
    assert (leaderboard(mixed, "signer")[-1]["diverged"], mixed.waiting) == (2, [])


def test_a_killed_study_keeps_its_finished_runs_and_resumes(tmp_path, home):
    small_dataset()
    (tmp_path / "mine.toml").write_text(
        'data = "small"\nepochs = 150\nvariants = ["mlp-base", "mlp-l2-first"]\nfolds = 1'
    )
    command = [*COMMAND, "study", tmp_path / "mine.toml", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: (states := [run.state for run in list_runs()]).count("finished") > 1 and "running" in states)
        for member in [*psutil.Process(process.pid).children(), process]:
            member.kill()
    (folder,) = (home / "studies").iterdir()
    wait_until(lambda: "running" not in {run.state for run in list_runs()})
    assert read_study(folder).state == "interrupted"
    assert {run.state for run in list_runs()} <= {"finished", "interrupted", "queued"}
    kept = {file: file.stat().st_mtime_ns for file in home.glob("runs/*/result.json")}
    damaged, _ = kept.popitem()
    damaged.write_text("{")
    assert {run.state for run in run_study(folder).runs} == {"finished"}
    assert all(file.stat().st_mtime_ns == modified for file, modified in kept.items())


def test_a_study_started_in_the_background_can_be_cancelled():
    small_dataset()
    folder = short_study(epochs=10**6)
    start_study(folder)
    wait_until(lambda: any(run.history.get("loss") for run in read_study(folder).runs))
    cancel_study(folder)
    wait_until(lambda: read_study(folder).state == "cancelled")
    assert {run.state for run in read_study(folder).runs} <= {"cancelled", "queued"}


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


def test_ray_gives_the_local_results_and_a_killed_worker_loses_nothing(real, cluster, tmp_path, monkeypatch):
    from handspan.datasets.importing import import_sources

    address, head = cluster
    results = []
    for place, ray_address in (("local", None), ("ray", address)):
        monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / place))
        import_sources([real.PHOTOS / "cortic" / letter for letter in "AB"], "small", ray_address=ray_address)
        with ThreadPoolExecutor() as pool:
            study = pool.submit(run_study, short_study(epochs=200), jobs=2, ray_address=ray_address)
            if ray_address:
                wait_until(lambda: any(run.state == "running" for run in list_runs()))
                busy = [worker for worker in head.children(recursive=True) if "lambda" in " ".join(worker.cmdline())]
                busy[0].kill()
        weights = [(run.folder / "model.safetensors").read_bytes() for run in study.result().runs]
        results.append([(tmp_path / place / "datasets/small/frames.f32").read_bytes(), *weights])
    assert results[0] == results[1]
