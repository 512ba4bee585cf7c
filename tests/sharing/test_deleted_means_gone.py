import errno
import json
import os
import signal
import subprocess
import sys
import zipfile
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from handspan import HandspanError, housekeeping
from handspan.datasets import DatasetWriter, dataset_names, open_dataset
from handspan.datasets.edits import delete, reassign, relabel, undo
from handspan.datasets.pixels import store_crops
from handspan.landmarks import Landmarks
from handspan.models.publishing import publish
from handspan.processes import owner_lock
from handspan.sharing import archives
from handspan.sharing.archives import pack, unpack
from handspan.storage import write_json
from handspan.training.runs import read_run
from handspan_apps.cli import app
from handspan_apps.spaces_staging import stage
from tests.support.made import hands_of, run

PEOPLE = {"Annika": "rahman", "Bożena": "cortic", "Chidi": "lee"}


@pytest.fixture
def people(tmp_path):
    """Each name is also in its samples' sources and takes, and each sample has crops."""
    numbers = count()
    with DatasetWriter("people", "still") as writer:
        for name, source in PEOPLE.items():
            for label in "AB":
                for index, points in enumerate(hands_of(label, source)[:4]):
                    key = f"{(number := next(numbers)):020x}"
                    file = f"{name}/{label}/{index}.jpg"
                    details = {"source": f"{tmp_path}/{file}" if index else file, "media": {"root": str(tmp_path)}}
                    writer.add(Landmarks.from_hand(points), label, key, "external", name, take=file, **details)
                    store_crops(writer.folder, key, np.full((16, 112, 112, 3), 9 * number, np.uint8))
    return open_dataset("people")


def traces(dataset, name):
    """Their name as JSON may spell it, and each of their samples' coordinates and crops."""
    own = [sample for sample in dataset.samples if sample.signer == name]
    return [
        name.encode(),
        json.dumps(name)[1:-1].encode(),
        *(dataset.landmarks(sample).right_hand.tobytes() for sample in own),
        *((dataset.folder / "pixels" / f"{sample.key}.jpg").read_bytes() for sample in own),
    ]


def found(needles, place):
    if place.is_dir():
        contents = [file.read_bytes() for file in place.rglob("*") if file.is_file()]
    else:
        with zipfile.ZipFile(place) as archive:
            contents = [*map(archive.read, archive.namelist())]
    return [needle for needle in needles if any(needle in content for content in contents)]


def test_an_archive_holds_nothing_deleted_or_corrected_and_no_path(people, tmp_path):
    needles = [*traces(people, "Bożena"), b"Chidi", b"SECRET", str(tmp_path).encode()]
    delete(people, housekeeping.ids_where(people, "signer", "bożena"))
    reassign(people, housekeeping.ids_where(people, "signer", "Chidi"), "Alias")
    undo(people, relabel(people, [0], "SECRET"))
    assert found(needles, people.folder) == [needle for needle in needles if needle != "Bożena".encode()]
    pack(people.folder, tmp_path / "out.zip")
    assert found(needles, tmp_path / "out.zip") == []
    sent, received = open_dataset("people"), open_dataset(unpack(tmp_path / "out.zip", "copy"))
    assert (received.signers, received.deleted, received.log.applied) == (["Alias", "Annika"], [], [])
    assert len({sample.take for sample in received.samples}) == 16
    for before, after in zip(sent.samples, received.samples, strict=True):
        assert np.array_equal(sent.landmarks(before).points, received.landmarks(after).points, equal_nan=True)


def test_a_packed_run_and_a_published_model_name_no_signer_and_no_path(people, tmp_path, monkeypatch):
    reassign(people, [0], "Chidi")
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "elsewhere"))
    finished = run("mlp-base", open_dataset(people.folder), epochs=1)
    needles = [*(name.encode() for name in PEOPLE), str(tmp_path).encode()]
    assert len(found(needles, finished.folder)) >= 2
    pack(finished.folder, tmp_path / "run.zip")
    assert found(needles, tmp_path / "run.zip") == []
    assert found(needles, publish(finished.folder, "shared")) == []
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "third"))
    received = read_run(unpack(tmp_path / "run.zip"))
    assert received.folder.parent.name == "runs"
    assert list(received.test["per_signer"].values()) == list(finished.test["per_signer"].values())


def test_a_space_names_no_signer_and_states_its_terms(people, tmp_path, monkeypatch):
    def as_on_windows(path, text, encoding=None, newline=None):
        return path.write_bytes(text.replace("\n", newline or "\r\n").encode())

    finished = run("mlp-base", people, epochs=1)
    finished.config.model_copy(update={"terms": "non-commercial"}).save(finished.folder)
    monkeypatch.setattr(Path, "write_text", as_on_windows)
    stage(tmp_path / "space", [finished.name], docker=False)
    assert found([name.encode() for name in PEOPLE], tmp_path / "space" / "models") == []
    notice = next(
        line for line in (tmp_path / "space" / "README.md").read_text("utf-8").splitlines() if "non-c" in line
    )
    assert ("asl-words" in notice, finished.name in notice, "mlp-batchnorm-one" in notice) == (True, True, False)
    assert b"\r" not in (tmp_path / "space" / "packages.txt").read_bytes()


def test_a_dataset_called_after_a_signer_is_not_named_and_is_still_found(people, tmp_path):
    dataset = open_dataset(housekeeping.rename_dataset("people", "annikas_signs"))
    finished = run("mlp-base", dataset, epochs=1)
    stage(tmp_path / "space", [finished.name], docker=False)
    assert found([b"annika"], publish(finished.folder, "shared")) == found([b"annika"], tmp_path / "space/models") == []
    assert not [*(tmp_path / "space").rglob("*annika*")]
    assert "annika" not in (tmp_path / "space" / "app.py").read_text("utf-8")
    assert housekeeping.erase(dataset, housekeeping.ids_where(dataset, "signer", "Chidi")).models == ["shared"]


def test_an_erased_signer_is_nowhere_in_the_workspace(people, home):
    needles = traces(people, "Annika")
    used = run("mlp-base", people, epochs=1)
    assert list(used.test["per_signer"]) == ["Annika"]
    publish(used.folder, "learnt")
    reassign(people, [7], "Chidi")
    del needles[-1], needles[9]  # that sample is someone else's now
    delete(people, [0, 8])
    (job := home / "imports" / "1").mkdir(parents=True)
    write_json(job / "request.json", {"name": "people", "signer": "Annika"})

    done = CliRunner().invoke(app, ["erase", "people", "--signer", "annika", "--yes", "--json"])
    assert json.loads(done.stdout) == {"name": "people", "samples": 7, "models": ["learnt"]}
    assert found(needles, home) == []
    after = open_dataset("people")
    assert (after.signers, len(after)) == (["Bożena", "Chidi"], 16)
    assert after.removed_keys == {people.by_id[id].key for id in (*range(7), 8)}
    assert after.log.describe(after.log.applied[-1]) == "deleting 1"
    for edit in reversed(after.log.applied):
        undo(after, edit)
    assert (open_dataset("people").signers, len(open_dataset("people"))) == (after.signers, 17)
    with pytest.raises(HandspanError, match="have since been erased"):
        used.config.open_dataset()
    with pytest.raises(HandspanError, match="erased while they were in use"):
        people.landmarks(people.samples[0])


def test_erasing_what_a_run_never_used_leaves_it_its_data(people):
    delete(people, [0, 1])
    housekeeping.erase(people, [2])
    then = open_dataset("people")
    housekeeping.erase(then, [0, 1])
    with DatasetWriter("people", "still") as writer:
        writer.add(then.landmarks(then.samples[0]), "C", "f" * 20, "external")
    assert open_dataset("people", then.version).samples == then.samples
    assert open_dataset("people").samples[:-1] == then.samples


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("erase people --signer Annika", "add --yes"),
        ("erase people --yes", "Say what to erase"),
        ("erase people --signer Nobody --yes", "no signer"),
        ("erase people --id 99 --yes", "no sample 99"),
        ("erase people --deleted --yes", "nothing was erased"),
        ("erase asl-photos --label A --yes", "bundled"),
        ("delete people", "add --yes"),
        ("delete .. --yes", "cannot be a name"),
        ("delete nothing --yes", "no dataset"),
        ("rename people asl-photos", "bundled"),
        ("rename people people", "already"),
    ],
)
def test_a_doubtful_request_changes_nothing(people, arguments, cause):
    assert cause in str(CliRunner().invoke(app, arguments.split()).exception)
    assert open_dataset("people").samples == people.samples


def test_runs_follow_a_renamed_dataset_and_outlive_a_deleted_one(people, home):
    finished = run("mlp-base", people, epochs=1)
    with owner_lock(finished.folder), pytest.raises(HandspanError, match="is training"):
        housekeeping.delete_dataset("people")
    assert CliRunner().invoke(app, ["rename", "people", "class 4"]).exit_code == 0
    with DatasetWriter("people", "still") as writer:
        writer.add(Landmarks.from_hand(hands_of("L")[0]), "L", "0" * 20, "external")
    assert finished.config.open_dataset().name == "class 4"
    assert CliRunner().invoke(app, ["delete", "class 4", "--yes"]).exit_code == 0
    assert "class 4" not in dataset_names()
    assert found([name.encode() for name in PEOPLE], home) == []
    assert read_run(finished.folder).state == "finished"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the next command removes what a kill leaves")
@pytest.mark.parametrize("number", [signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_a_killed_pack_leaves_nothing(people, tmp_path, number):
    code = (
        "import os; from handspan.sharing import archives; from handspan_apps.cli import main;"
        f"archives.crops_file = lambda *_: os.kill(os.getpid(), {number}); main()"
    )
    (out := tmp_path / "out").mkdir()
    done = subprocess.run([sys.executable, "-c", code, "pack", "people", out / "a.zip"], capture_output=True, text=True)
    assert done.returncode
    assert list(out.iterdir()) == []
    assert done.stderr.count("\n") == done.stderr.count("It was stopped") == (number == signal.SIGTERM)


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_a_full_disk_leaves_nothing(people, tmp_path, monkeypatch, has_nameless_files):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (out := tmp_path / "out").mkdir()
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
        (out / ".handspan-scratch-4194305-killed").mkdir()
    with monkeypatch.context() as disk:
        disk.setattr(archives, "crops_file", full)
        with pytest.raises(OSError, match="No space"):
            pack(people.folder, out / "a.zip")
    assert list(out.iterdir()) == []
    pack(people.folder, out / "a.zip")
    assert [zipfile.is_zipfile(file) for file in out.iterdir()] == [True]
