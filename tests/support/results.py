"""Studies whose results are given, for testing what is said about them."""

from functools import cache

import numpy as np

from handspan.models.config import RunConfig
from handspan.networks import completed, preset, varied
from handspan.studies.records import Study
from handspan.training.metrics import packed
from handspan.training.runs import Run


@cache
def _config(variant):
    recipe = completed(varied(preset("mlp-base"), name=variant))
    about = {"labels": ["A", "B"], "dataset": "made", "dataset_version": {}, "dataset_fingerprint": "0", "trackers": []}
    return RunConfig(recipe=recipe, split="signer", **about)


def scored_run(variant, hits, fold=0, seed=0, seconds=1.0, split="signer", tested_on="unseen signers", trained=10**12):
    """`hits` says which test samples were right; a number stands for that share of a thousand.

    By default so many were `trained` on that it makes no difference which.
    """
    hits = np.arange(1000) < round(1000 * hits) if np.isscalar(hits) else np.asarray(hits, bool)
    scores = {"samples": len(hits), "accuracy": float(hits.mean()), "top1": float(hits.mean())}
    test = scores | {"tested_on": tested_on, "hits": dict.fromkeys(("accuracy", "top1"), packed(hits))}
    test |= {"per_signer": {f"signer {fold}": scores}, "per_class": {"A": scores | {"recall": scores["accuracy"]}}}
    config = _config(variant).model_copy(update={"split": split, "fold": fold, "seed": seed})
    result = {"test": test, "seconds": seconds, "train_samples": trained}
    return Run(f"{variant}-{split}-{fold}-{seed}", "finished", config, result=result)


def study_with(runs, *claims):
    return Study("made", "made", "made", list(claims), list(runs))
