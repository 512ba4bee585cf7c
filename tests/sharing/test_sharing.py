import json
import zipfile

import numpy as np
import onnxruntime
import pytest
import torch

from handspan import HandspanError, Recognizer
from handspan.datasets import open_dataset
from handspan.datasets.edits import delete
from handspan.models.inputs import sample_input
from handspan.models.privacy import without_signers
from handspan.sharing.archives import pack, unpack
from handspan.sharing.onnx_export import export_onnx
from handspan.training.runs import read_run
from tests.support.made import hand, run, small_dataset


def test_a_dataset_and_a_run_load_again_in_another_workspace(tmp_path, monkeypatch):
    delete(small_dataset(), [0])
    data = open_dataset("small")
    finished = run("mlp-base", data, epochs=2)
    pack(data.folder, tmp_path / "data.zip")
    pack(finished.folder, tmp_path / "run.zip")
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "other"))
    unpack(tmp_path / "data.zip")
    loaded = read_run(unpack(tmp_path / "run.zip"))
    assert loaded.result == without_signers(finished.result)
    assert loaded.config.open_dataset().fingerprint == data.fingerprint
    assert Recognizer(finished.name).labels == data.labels
    with pytest.raises(HandspanError, match="already in the workspace"):
        unpack(tmp_path / "data.zip")


def test_an_archive_brings_only_known_files_and_no_paths(tmp_path, home, clips):
    pack(clips.folder, tmp_path / "data.zip")
    with zipfile.ZipFile(tmp_path / "data.zip", "a") as archive:
        for name in ("karsl/../../outside.txt", "karsl/pixels/../../x.jpg", "karsl/sitecustomize.py"):
            archive.writestr(name, "x")
    folder = unpack(tmp_path / "data.zip")
    assert {file.name for file in tmp_path.rglob("*") if file.is_file() and file.parent.name != "pixels"} == {
        "data.zip",
        "dataset.json",
        "samples.jsonl",
        "frames.f32",
    }
    assert {sample.media for sample in open_dataset(folder).samples} == {None}


def test_a_damaged_model_is_not_loaded(tmp_path, home):
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.write(Recognizer().folder / "config.json", "m/config.json")
        archive.writestr("m/model.safetensors", "x")
    with pytest.raises(HandspanError, match="damaged"):
        unpack(tmp_path / "model.zip")
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("name", ["asl-letters", "mlp-batchnorm-one", "asl-words", "bilstm", "c3d-small"])
def test_every_family_exports_and_agrees_with_torch_on_real_samples(tmp_path, request, name):
    clips = "clips" if name == "c3d-small" else "made_clips"
    data = open_dataset() if name in ("asl-letters", "mlp-batchnorm-one") else request.getfixturevalue(clips)
    small = {"bilstm": {"depth": 1}, "c3d-small": {"width": 0.05}}
    folder = run(name, data, epochs=1, **small[name]).folder if name in small else name
    model = Recognizer(folder, device="cpu").classifier.model
    report = export_onnx(folder, tmp_path / "out")
    session = onnxruntime.InferenceSession(report["file"])
    if name == "asl-letters":
        speller = onnxruntime.InferenceSession(report["spelling"]["file"])
        (steps,) = speller.run(None, {"inputs": np.stack([hand(letter)[None] for letter in "BBBBBLLLLL"])})
        assert [model.labels[index] for index in steps.argmax(1)[[1, -2]]] == ["B", "L"]
    for samples in (data.samples[:1], data.samples[:: len(data) // 6]):
        inputs = np.stack([sample_input(model.network, data, sample) for sample in samples])
        probabilities, is_known = session.run(None, {"inputs": inputs})
        scores = model.score([torch.from_numpy(inputs)])
        assert np.allclose(probabilities, scores.probabilities, atol=1e-3)
        assert is_known.tolist() == scores.is_known.tolist()
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == model.labels
