"""Scores for spelled phrases. The character error rate is the edits that would mend them, over their length."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from handspan.datasets import Sample
from handspan.labels import natural_order
from handspan.models.transcription import Transcript
from handspan.training.metrics import MISTAKES_KEPT, rounded

NOTHING = -1  # in a confusion: what a missed letter was read as, and what an added one stands for


def measure_spelling(samples: Sequence[Sample], transcripts: Sequence[Transcript]) -> dict[str, Any]:
    texts, readings = [sample.spelling for sample in samples], [transcript.text.upper() for transcript in transcripts]
    labels = sorted(set("".join(texts + readings)), key=natural_order)
    index = {label: place for place, label in enumerate(labels)} | {"": NOTHING}
    pairs = Counter(pair for text, read in zip(texts, readings, strict=True) for pair in _aligned(text, read))
    shown, named = Counter("".join(texts)), Counter("".join(readings))
    errors = np.array([Levenshtein.distance(text, read) for text, read in zip(texts, readings, strict=True)])
    lengths, signers = np.array([*map(len, texts)]), np.array([sample.signer for sample in samples])

    def scores(chosen: np.ndarray) -> dict[str, Any]:
        rate = errors[chosen].sum() / lengths[chosen].sum()
        return {"samples": chosen.sum(), "character_error_rate": rate, "accuracy": (errors[chosen] == 0).mean()}

    worst = [i for i in np.argsort(-errors / lengths, kind="stable")[:MISTAKES_KEPT] if errors[i]]
    return rounded(
        scores(np.ones(len(samples), bool))
        | {
            "exact": (errors == 0).mean(),
            "characters": lengths.sum(),
            "substitutions": sum(count for (true, read), count in pairs.items() if true and read and true != read),
            "deletions": sum(count for (_, read), count in pairs.items() if not read),
            "insertions": sum(count for (true, _), count in pairs.items() if not true),
            "per_class": {
                x: {"samples": shown[x], "recall": pairs[x, x] / shown[x], "precision": pairs[x, x] / max(1, named[x])}
                for x in labels
                if shown[x]
            },
            "per_signer": {x: scores(signers == x) for x in sorted(set(signers.tolist()), key=natural_order)},
            "labels": labels,
            "confusion": sorted([index[true], index[read], count] for (true, read), count in pairs.items()),
            "mistakes": [
                {
                    "sample": samples[i].id,
                    "label": texts[i],
                    "read": readings[i],
                    "confidence": min((letter.run.confidence for letter in transcripts[i].final), default=0.0),
                }
                for i in worst
            ],
        }
    )


def _aligned(text: str, read: str) -> list[tuple[str, str]]:
    """Each character with what it was read as. One of the two is empty where a character was missed or added."""
    return [
        pair
        for edit in Levenshtein.opcodes(text, read)
        for pair in zip_longest(
            text[edit.src_start : edit.src_end], read[edit.dest_start : edit.dest_end], fillvalue=""
        )
    ]
