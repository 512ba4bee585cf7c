"""The nine models in plain Keras `fit`. It runs in an environment of its own: see docs/benchmarks.md."""

import json
import sys

import keras
import numpy as np

data, epochs, classes = dict(np.load(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3])
inputs, targets = ({part: data[f"{part}_{axis}"] for part in ("train", "validation", "test")} for axis in "xy")
targets = {part: keras.utils.to_categorical(values, classes) for part, values in targets.items()}
for name, optimizer, layers in json.loads(sys.argv[4]):
    model = keras.Sequential([keras.Input((42,))])
    for layer in layers:
        penalty = keras.regularizers.L1L2(layer["l1"], layer["l2"]) if layer["l1"] or layer["l2"] else None
        model.add(keras.layers.Dense(layer["widths"], layer["activations"], kernel_regularizer=penalty))
        if layer["batch_norm"]:
            model.add(keras.layers.BatchNormalization())
        if layer["dropout"]:
            model.add(keras.layers.Dropout(layer["dropout"]))
    model.add(keras.layers.Dense(classes, "softmax"))
    model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy", "mse"])
    validation = inputs["validation"], targets["validation"]
    model.fit(inputs["train"], targets["train"], 128, epochs, verbose=0, validation_data=validation)
    print(name, model.evaluate(inputs["test"], targets["test"], verbose=0)[1])
