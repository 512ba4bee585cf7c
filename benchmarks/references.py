"""How faithful the computed references are, and whether a lesson's advice names what was really off."""

import time
from collections import Counter, defaultdict

import numpy as np

from benchmarks.common import dataset, report, stopwatch
from handspan import Recognizer
from handspan.datasets.alignment import between, is_left_handed, mirrored, standardised
from handspan.datasets.averaging import Recording, averaged
from handspan.landmarks import Landmarks
from handspan.landmarks.activity import body_frame, signing_part
from handspan.landmarks.points import both_hands
from handspan.landmarks.skeleton import PALM
from handspan.learning.advice import NORMS, judged
from handspan.learning.differences import differences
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


def _with_hands_of(other, clip, hands, palms):
    track = standardised(other).hands
    shapes = between((mirrored(track) if is_left_handed(track) else track)[:, 1], np.linspace(0, 31, len(clip)))
    shapes = body_frame(clip)[1] * (shapes - shapes[:, PALM].mean(1, keepdims=True))
    hands[:] = palms + np.stack([shapes * (-1, 1, 1), shapes], 1)


def _altered(clip, how, other, dice):
    points = clip.points.copy()
    hands = both_hands(points)[..., :3]
    palms = hands[:, :, PALM].mean(2, keepdims=True)
    if how == "another word's handshapes":
        _with_hands_of(other, clip, hands, palms)
    elif how == "hands turned":
        hands[..., :2] = palms[..., :2] + (hands - palms)[..., 1::-1] * dice.choice([-1, 1]) * [[[1, -1]], [[-1, 1]]]
    elif how.endswith("away"):
        hands[..., dice.integers(2)] += dice.choice([-1, 1]) * (0.5 if "half" in how else 1) * body_frame(clip)[1]
    elif how == "path turned":
        route = palms[..., :2] - np.ma.masked_invalid(palms[..., :2]).mean(0).filled(0)
        hands[..., :2] += route[..., ::-1] * (1, -1) - route
    return other if how == "another word" else Landmarks(points, clip.times)


_ALTERATIONS = (
    "nothing",
    "another word's handshapes",
    "hands turned",
    "half a shoulder width away",
    "a shoulder width away",
    "path turned",
    "another word",
)


def norms():
    """Those of learning/advice.py, from a quarter of the words."""
    data = dataset("wlasl2000")
    sizes = [differences(*pair).sizes for pair in _strangers(data, data.labels[::4])]
    for name, norm in NORMS.items():
        usual, limit = np.quantile([size[name] for size in sizes], [0.5, norm.within])
        report(name, clips=len(sizes), usual=usual, limit=limit)


def advice():
    """On other words than the norms are from."""
    data, dice = dataset("wlasl2000"), np.random.default_rng(0)
    pairs = list(_strangers(data, data.labels[5::10]))
    for how in _ALTERATIONS:
        verdicts = [judged(_altered(clip, how, pairs[i - 7][0], dice), known) for i, (clip, known) in enumerate(pairs)]
        named = Counter(fault.aspect if fault else "nothing" for _, fault in verdicts)
        shares = {name: count / len(pairs) for name, count in named.most_common()}
        report(how, clips=len(pairs), far_off=np.mean([verdict.is_far_off for verdict in verdicts]), **shares)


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
