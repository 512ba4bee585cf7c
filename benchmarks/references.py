"""How faithful the computed references are, and whether a lesson's advice names what was really off."""

import time
from collections import Counter, defaultdict

import numpy as np

from benchmarks.common import dataset, report, stopwatch
from handspan import Recognizer
from handspan.datasets.alignment import standardised
from handspan.datasets.averaging import Recording, averaged
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, signing_part
from handspan.landmarks.points import both_hands
from handspan.landmarks.skeleton import PALM
from handspan.learning.advice import TOLERANCES, differences, fault_in, is_far_off
from handspan.models.catalog import REFERENCES
from handspan.models.references import stored_references


def dictionary(model="asl-dictionary"):
    """The model has seen the recordings, so this shows what averaging loses, and is no accuracy."""
    reader = Recognizer(model)
    with stopwatch(time.process_time) as seconds:
        references = stored_references(reader.folder)
    named = [
        [label in (match.label, *match.same_sign) for match in reader.classifier.read(variants[0].landmarks).best(5)]
        for label, variants in references.items()
    ]
    borrowed = sum(
        any(x in references for x in (label, *reader.classifier.same_sign(label))) for label in reader.labels
    )
    report(
        model,
        signs=len(references),
        with_those_of_the_same_sign=borrowed,
        with_variants=sum(len(variants) > 1 for variants in references.values()),
        recordings=sorted(Counter(variants[0].recordings for variants in references.values()).items()),
        megabytes=(reader.folder / REFERENCES).stat().st_size / 1e6,
        opening_seconds=seconds[0],
        named_first=np.mean([hits[0] for hits in named]),
        named_in_five=np.mean([any(hits) for hits in named]),
    )


def _strangers(data, labels):
    """(a clip, its word's references from the other signers)"""
    by_word = defaultdict(list)
    for sample in data.samples:
        by_word[sample.label].append(sample)
    for label in labels:
        clips = {sample.id: signing_part(data.landmarks(sample)) for sample in by_word[label]}
        recordings = [Recording(standardised(clips[s.id]), s.signer, s.variant) for s in by_word[label]]
        for sample in by_word[label][:2]:
            if variants := averaged([recording for recording in recordings if recording.signer != sample.signer]):
                yield clips[sample.id], variants


def _altered(clip, aspect, other, dice):
    """With another word's handshape, made half a shoulder width away, or with its path turned a quarter round."""
    points, width = clip.points.copy(), body_frame(clip)[1]
    hands = both_hands(points)[..., :3]
    palms = hands[:, :, PALM].mean(2, keepdims=True)
    if aspect == "handshape":
        track = standardised(other).hands[16]
        shape = track[int(np.isnan(track[1, 0, 0])) ^ 1]
        hands[:] = palms + width * (shape - shape[list(PALM)].mean(0))
    elif aspect == "place":
        hands[..., dice.integers(2)] += dice.choice([-0.5, 0.5]) * width
    elif aspect == "movement":
        route = palms[..., :2] - np.nan_to_num(np.ma.masked_invalid(palms[..., :2]).mean(0).filled(0))
        hands[..., :2] += route[..., ::-1] * (1, -1) - route
    return Landmarks(points, clip.times)


def advice():
    """The tolerances come from one tenth of the words, and are tried on another."""
    data, dice = dataset("wlasl2000"), np.random.default_rng(0)
    sizes = [differences(*pair).sizes for pair in _strangers(data, data.labels[::10])]
    for aspect in TOLERANCES:
        report(
            aspect,
            median=np.median([s[aspect] for s in sizes]),
            three_in_four=np.quantile([s[aspect] for s in sizes], 0.75),
        )
    pairs = list(_strangers(data, data.labels[5::10]))
    report("unaltered", far_off=np.mean([is_far_off(*pair) for pair in pairs]))
    for aspect in ("nothing", *TOLERANCES):
        faults = [
            fault_in(_altered(clip, aspect, pairs[index - 7][0], dice), variants)
            for index, (clip, variants) in enumerate(pairs)
        ]
        named = Counter(fault.aspect if fault else "nothing" for fault in faults)
        report(
            f"{aspect} altered", clips=len(pairs), **{name: count / len(pairs) for name, count in named.most_common()}
        )


def answers(model="asl-dictionary"):
    """The server's CPU time for what the page asks, with the model already loaded."""
    from starlette.applications import Starlette
    from starlette.testclient import TestClient

    from handspan_apps.demo.model_cache import ModelCache
    from handspan_apps.demo.routes import routes

    client = TestClient(Starlette(routes=routes(ModelCache(model, "cpu", None, is_public=True))))
    questions = [
        ("signs", {"page": 100}),
        ("signs", {"query": "thank"}),
        ("signs", {"query": "elefant"}),
        ("lesson", {}),
    ]
    for path, question in questions:
        with stopwatch(time.process_time) as seconds:
            sizes = [len(client.post(f"/handspan/{path}", json={"model": model, **question}).content) for _ in range(5)]
        report(f"{path} {question}", milliseconds=200 * seconds[0], kilobytes=sizes[0] / 1000)
