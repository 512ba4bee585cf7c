"""Scores from predictions. In accuracy, recall and F1 a declined sign counts as wrong; top-1 and top-5 ignore that."""

import base64
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.datasets import Sample
from handspan.labels import natural_order

DECLINED = -1
_CONFIDENCE_BINS = 10
MISTAKES_KEPT = 12


def measure(
    samples: Sequence[Sample],
    targets: NDArray[np.integer],
    log_probabilities: NDArray[np.floating],
    confidence: NDArray[np.floating],
    is_known: NDArray[np.bool_],
    labels: Sequence[str],
) -> dict[str, Any]:
    """Loss and MSE are of the network's own probabilities; `confidence` is the calibrated one of its best guess."""
    rows = np.arange(len(targets))
    ranked = np.argsort(-log_probabilities, 1, kind="stable")[:, :5]
    answers = np.where(is_known, ranked[:, 0], DECLINED)
    right, is_best = answers == targets, ranked[:, 0] == targets
    error = np.exp(log_probabilities)
    error[rows, targets] -= 1
    shown, named, hits = (np.bincount(x, minlength=len(labels)) for x in (targets, answers[is_known], targets[right]))
    best_hits = np.bincount(targets[is_best], minlength=len(labels))
    present = np.flatnonzero(shown)
    recall = hits[present] / shown[present]
    signers = np.array([sample.signer for sample in samples])
    mistakes = [i for i in np.argsort(-confidence, kind="stable") if is_known[i] and not right[i]][:MISTAKES_KEPT]
    pairs = Counter(zip(targets.tolist(), answers.tolist(), strict=True))
    return rounded(
        {
            "samples": len(targets),
            "takes": len({(sample.signer, sample.take) if sample.take else sample.id for sample in samples}),
            "accuracy": right.mean(),
            "top1": is_best.mean(),
            "mse": np.square(error).mean(),
            "loss": -log_probabilities[rows, targets].mean(),
            "macro_f1": (2 * hits[present] / (shown + named)[present]).mean(),
            "top5": (ranked == targets[:, None]).any(1).mean(),
            "mean_recall": recall.mean(),
            "declined": 1 - is_known.mean(),
            "per_class": {
                labels[int(c)]: {
                    "samples": shown[c],
                    "recall": share,
                    "top1": best_hits[c] / shown[c],
                    "precision": hits[c] / max(1, named[c]),
                }
                for c, share in zip(present, recall, strict=True)
            },
            "per_signer": {
                signer: {"samples": theirs.sum(), "accuracy": right[theirs].mean(), "top1": is_best[theirs].mean()}
                for signer in sorted(set(signers.tolist()), key=natural_order)
                for theirs in [signers == signer]
            },
            "hits": {"accuracy": packed(right), "top1": packed(is_best)},
            "labels": list(labels),
            "confusion": [[true, answer, count] for (true, answer), count in sorted(pairs.items())],
            **_reliability(confidence, is_best),
            "mistakes": [
                {
                    "sample": samples[i].id,
                    "label": labels[targets[i]],
                    "read": labels[answers[i]],
                    "confidence": confidence[i],
                }
                for i in mistakes
            ],
        }
    )


def packed(hits: NDArray[np.bool_]) -> str:
    """A bit for each test sample, so that two runs can be compared sample by sample."""
    return base64.b64encode(np.packbits(hits).tobytes()).decode()


def unpacked(hits: str, samples: int) -> NDArray[np.uint8]:
    return np.unpackbits(np.frombuffer(base64.b64decode(hits), np.uint8), count=samples)


def _reliability(confidence: NDArray[np.floating], right: NDArray[np.bool_]) -> dict[str, Any]:
    bins = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)
    rows = [[confidence[bins == b].mean(), right[bins == b].mean(), (bins == b).sum()] for b in np.unique(bins)]
    error = sum(abs(sure - correct) * count for sure, correct, count in rows) / len(right)
    return {"reliability": rows, "calibration_error": error}


def rounded(value: Any) -> Any:
    """As plain JSON values, to five significant digits."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    if isinstance(value, np.floating | float):
        return float(f"{value:.5g}")
    return int(value) if isinstance(value, np.integer) else value
