"""The nine-model study beside Keras: wall time of the whole command, on the same data, epochs and cores."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import dataset, report, stopwatch
from handspan.datasets import split_dataset
from handspan.models.inputs import Inputs
from handspan.networks import build_network, completed
from handspan.studies.built_in import BUILT_IN
from tests.support.made import handspan

EPOCHS = int(os.environ.get("EPOCHS", "20"))


def nine():
    data, recipes = dataset("letters"), [*map(completed, BUILT_IN["letters"].variants)]
    network, arrays = build_network(recipes[0], len(data.labels)), {}
    for part, samples in split_dataset(data.samples, "random")._asdict().items():
        arrays[f"{part}_x"] = network.features(Inputs(network, data, samples, torch.device("cpu")).resident).numpy()
        arrays[f"{part}_y"] = np.array([data.labels.index(sample.label) for sample in samples])
    for name, setting in (("default precision", {}), ("float32", {"HANDSPAN_FLOAT32": "1"})):
        with tempfile.TemporaryDirectory() as home, stopwatch() as seconds:
            options = [
                "--data",
                data.folder,
                "--split",
                "random",
                "--folds",
                1,
                "--seeds",
                1,
                "--epochs",
                EPOCHS,
                "--json",
            ]
            lines = handspan(
                "study", "letters", *options, env=os.environ | {"HANDSPAN_HOME": home} | setting
            ).stdout.splitlines()
        accuracy = {
            row["name"]: round(row["accuracy"], 3)
            for row in sorted(map(json.loads, lines), key=lambda row: row["name"])
        }
        report(
            f"nine models, ours, {name}",
            seconds=seconds[0],
            samples=len(arrays["train_y"]),
            epochs=EPOCHS,
            accuracy=accuracy,
        )
    if not (python := os.environ.get("KERAS_PYTHON")):
        print("Set KERAS_PYTHON to a Python with Keras and TensorFlow, to time them too.")
        return
    models = json.dumps(
        [(recipe.name, recipe.optimizer, network.Settings(**recipe.settings).layer_rows()) for recipe in recipes]
    )
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "data.npz"), **arrays)
        arguments = [
            Path(__file__).with_name("keras_peer.py"),
            Path(folder, "data.npz"),
            str(EPOCHS),
            str(len(data.labels)),
            models,
        ]
        with stopwatch() as seconds:
            output = subprocess.run([python, "-P", *arguments], capture_output=True, text=True, check=True).stdout
    accuracy = {name: round(float(value), 3) for name, value in sorted(map(str.split, output.splitlines()))}
    report("nine models, Keras", seconds=seconds[0], accuracy=accuracy)
