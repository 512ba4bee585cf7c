import csv
import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from handspan import HandspanError
from handspan.models.config import RunConfig
from handspan.networks import preset, varied
from handspan.studies.comparisons import difference, judge, leaderboard
from handspan.studies.definitions import Claim, Definition, Plan, beats, parse_definition
from handspan.studies.planning import create_study
from handspan.studies.records import Study, bundled_studies, read_study
from handspan.studies.running import cancel_study, run_study, start_study
from handspan.studies.tables import differing_settings, runs_csv
from handspan.training.runs import Run, list_runs
from handspan.workers import Crashed, run_tasks
from tests.support.made import COMMAND, small_dataset
from tests.support.serving import wait_until


def made_up(claim, **variants):
    """`variants` are name=(accuracies by fold, seconds)."""
    runs = [
        Run(
            name,
            "finished",
            RunConfig.model_construct(recipe=varied(preset("mlp-base"), name=name), split="signer", fold=fold),
            result={"test": {"accuracy": accuracy}, "seconds": seconds + fold / 100},
        )
        for name, (accuracies, seconds) in variants.items()
        for fold, accuracy in enumerate(accuracies)
    ]
    return Study("s", "s", "d", [claim], runs)


HARD_FOLDS = [0.5, 0.7, 0.9, 0.6]
A_LITTLE_BETTER = [0.52, 0.721, 0.919, 0.62]
NOISE = [0.55, 0.66, 0.93, 0.58]


@pytest.mark.parametrize(
    ("claim", "a", "b", "verdict"),
    [
        (beats("a", "b"), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "holds"),
        (beats("b", "a"), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "reversed"),
        (beats("a", "b"), (NOISE, 1), (HARD_FOLDS, 1), "not distinguishable"),
        (beats("a", "b"), ([0.9], 1), ([0.1], 1), "not distinguishable"),
        (Claim("", "best", ["b"]), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 1), "reversed"),
        (Claim("", "collapses", ["a"]), ([0.04, 0.05, 0.03, 0.04], 1), (HARD_FOLDS, 1), "holds"),
        (Claim("", "collapses", ["b"]), ([0.04, 0.05, 0.03, 0.04], 1), (HARD_FOLDS, 1), "reversed"),
        (Claim("", "slower", ["a", "b"]), (NOISE, 1.6), (HARD_FOLDS, 1), "holds"),
        (Claim("", "slower", ["a", "b"]), (NOISE, 1.1), (HARD_FOLDS, 1), "reversed"),
        (Claim("", "time is not accuracy"), (A_LITTLE_BETTER, 1), (HARD_FOLDS, 2), "holds"),
        (Claim("", "time is not accuracy"), (A_LITTLE_BETTER, 2), (HARD_FOLDS, 1), "reversed"),
    ],
)
def test_verdicts(claim, a, b, verdict):
    assert judge(made_up(claim, a=a, b=b), "signer")[0][1] == verdict


def test_the_interval_is_scipys_paired_one_and_repeated_seeds_do_not_narrow_it():
    expected = stats.ttest_rel(NOISE, HARD_FOLDS).confidence_interval()
    for seeds in (1, 5):
        first, second = (
            {(fold, seed): x for fold, x in enumerate(xs) for seed in range(seeds)} for xs in (NOISE, HARD_FOLDS)
        )
        assert difference(first, second)[1:] == pytest.approx(tuple(expected))


def test_a_variants_name_stays_text_in_a_spreadsheet():
    rows = list(csv.reader(io.StringIO(runs_csv(made_up(beats("", ""), **{"=1+1": ([0.5], 1)})).decode("utf-8-sig"))))
    assert not any(cell.startswith("=") for cell in rows[1])
    assert rows[1][0] == "'=1+1"


def test_the_bundled_results_are_whole():
    studies = bundled_studies()
    assert [study.title for study in studies] == ["letters", "letters-controlled"]
    for study in studies:
        assert study.splits == ["signer", "random"]
        assert [row["runs"] for split in study.splits for row in leaderboard(study, split)] == [9] * 18
    assert "optimizer" in differing_settings(studies[0])[0].keys() - differing_settings(studies[1])[0].keys()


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
        ("sedes = 2\nvariants = ['mlp-base']", "'sedes'"),
    ],
)
def test_a_wrong_study_file_says_why(text, message):
    with pytest.raises(HandspanError, match=message):
        parse_definition(text, "mine")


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
    assert [run.state for run in mixed.runs] == ["finished"] * 4 + ["diverged"] * 2
    assert (plain.runs, len(list_runs())) == (mixed.runs[:4], 6)
    assert leaderboard(mixed, "signer")[-1]["diverged"] == 2


def test_a_killed_study_keeps_its_finished_runs_and_resumes(tmp_path, home):
    small_dataset()
    (tmp_path / "mine.toml").write_text(
        'data = "small"\nepochs = 150\nvariants = ["mlp-base", "mlp-l2-first"]\nfolds = 1'
    )
    command = [*COMMAND, "study", tmp_path / "mine.toml", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: {"finished", "running"} <= {run.state for run in list_runs()})
        for member in [*psutil.Process(process.pid).children(), process]:
            member.kill()
    (folder,) = (home / "studies").iterdir()
    wait_until(lambda: "running" not in {run.state for run in list_runs()})
    assert read_study(folder).state == "interrupted"
    assert {run.state for run in list_runs()} <= {"finished", "interrupted", "queued"}
    kept = {file: file.stat().st_mtime_ns for file in home.glob("runs/*/result.json")}
    assert run_study(folder).state == "finished"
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


@pytest.fixture
def cluster(tmp_path_factory):
    """A Ray cluster of its own, on loopback, with usage reporting off."""
    code = (
        "import sys, ray;"
        "head = ray.init(num_cpus=2, include_dashboard=False, object_store_memory=10**8, _node_ip_address='127.0.0.1');"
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
