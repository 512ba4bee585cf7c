import json
import os
import time
from contextlib import contextmanager
from unittest import mock

from handspan.datasets import Dataset, dataset_names, fold_count, open_dataset, split_dataset
from handspan.networks import preset, varied
from handspan.training.runs import create_run, plan_run
from handspan.training.trainer import execute_run


def report(what, **figures):
    rounded = {
        name: round(float(x), 4) if hasattr(x, "is_integer") and not isinstance(x, int) else x
        for name, x in figures.items()
    }
    print(what, json.dumps(rounded, ensure_ascii=False), flush=True)


def dataset(name, tracker="openvino"):
    """Imported once, and kept in the workspace."""
    stored = name if tracker == "openvino" else f"{name}-{tracker}"
    if stored not in dataset_names() or not open_dataset(stored).is_complete:
        # Only now, so that a machine with a GPU and the dataset needs no decoder.
        from handspan.datasets.importing import import_sources
        from tests.support.recordings import DATA, PHOTOS, TABLES

        spelled = DATA / "letters" / "spelled"
        sources = {"letters": [PHOTOS, TABLES], "spelled-words": [spelled / "words"]}
        sources["spelled-letters"] = [spelled / "single-letters"]
        import_sources(sources.get(name, [DATA / "words" / name]), stored, tracker=tracker)
    return open_dataset(stored)


def without(data, is_left_out):
    ids = [sample.id for sample in data.samples if is_left_out(sample)]
    return Dataset(data.folder, {"samples": len(data), "edits": [{"ids": ids, "label": None}]})


def without_signs(data, labels):
    return without(data, lambda sample: sample.label in labels)


def trained(name, data, split="signer", fold=0, **changes):
    """A finished run is found again, not repeated."""
    run = execute_run(create_run(plan_run(varied(preset(name), **changes), data, split, fold)))
    assert run.state == "finished", run.message
    return run


def never_seeing(signer, name, data, **changes):
    folds = range(fold_count(data.samples, "signer"))
    fold = next(f for f in folds if any(s.signer == signer for s in split_dataset(data.samples, "signer", f).test))
    return trained(name, data, "signer", fold, **changes)


@contextmanager
def stopwatch(clock=time.perf_counter):
    """Yields a list that holds the seconds afterwards."""
    seconds, started = [], clock()
    yield seconds
    seconds.append(clock() - started)


@contextmanager
def workspace_at(home):
    with mock.patch.dict(os.environ, HANDSPAN_HOME=str(home)):
        yield
