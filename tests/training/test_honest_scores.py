import shutil

import numpy as np
import pytest

from handspan import Recognizer
from handspan.datasets import open_dataset, split_dataset
from handspan.datasets.importing import import_sources
from handspan.evaluation import evaluate
from handspan.landmarks import Landmarks
from handspan.models.provenance import Provenance
from handspan.models.publishing import publish
from handspan.networks import preset, varied
from handspan.training.runs import create_run, plan_run
from handspan.training.trainer import execute_run
from tests.support.made import hands_of, make_dataset, moving_dataset, run, small_dataset


def quick(data, split=None, **changes):
    return run("mlp-l2-first", data, split, **{"epochs": 30} | changes)


def scored(finished, data):
    return evaluate(Recognizer(finished.folder).classifier, data)


def summary(result):
    return tuple(result[key] for key in ("tested_on", "samples", "seen_in_training", "by_known_signers"))


def test_one_persons_rows_are_split_in_stretches_and_the_score_says_whose_it_is():
    data = small_dataset(signers=["rahman"], count=20)
    for fold in range(5):
        test = split_dataset(data.samples, "random", fold).test
        stretches = np.reshape([sample.id for sample in test], (3, 4))
        assert (np.diff(stretches) == 1).all()
    assert quick(data).tested_on == "same person"
    assert quick(small_dataset("three"), "random").tested_on == "same signers"


def test_evaluation_leaves_out_training_samples_or_says_that_all_were():
    data = small_dataset()
    finished = quick(data)
    result = scored(finished, data)
    assert summary(result) == ("unseen signers", 24, 48, 0)
    assert (result["split"], result["accuracy"]) == ("unseen samples", finished.test["accuracy"])
    assert evaluate(Recognizer().classifier, open_dataset())["split"] == "training data"


@pytest.mark.parametrize(
    "disguise",
    [
        lambda hand: hand.round(3),
        lambda hand: hand * 640 + 50,
        lambda hand: hand * [-1, 1],
        lambda hand: hand @ np.array([[0.8, 0.6], [-0.6, 0.8]]),
        lambda hand: hand + np.random.default_rng(0).normal(0, 5e-4, hand.shape),
    ],
)
def test_near_copies_are_training_data_under_any_name(disguise):
    finished = quick(small_dataset(signers=["rahman"]), "all", epochs=2)
    copies = make_dataset("copies", [(x, "other", disguise(hand)) for x in "ABL" for hand in hands_of(x)[:8]])
    assert summary(scored(finished, copies)) == ("training data", 24, 24, 0)


def test_near_copies_of_clips_are_training_data():
    data = moving_dataset()
    finished = run("bilstm", data, "all", epochs=1, depth=1, validation_share=0)
    clips = [(sample.label, data.landmarks(sample)) for sample in data.samples]
    copies = make_dataset("copies", [(x, "", Landmarks(clip.points.round(4), clip.times)[3::2]) for x, clip in clips])
    assert scored(finished, copies)["tested_on"] == "training data"


def test_copies_that_were_disturbed_unevenly_are_recognised_and_a_stranger_is_not():
    seen, random = small_dataset(signers=["cortic"]), np.random.default_rng(0)
    hands = [(x, hand) for x in "ABL" for hand in hands_of(x, "cortic")[:8]]
    noises = np.linspace(0.002, 0.012, len(hands))
    rows = [(x, "copy", h + random.normal(0, n * np.ptp(h), h.shape)) for (x, h), n in zip(hands, noises, strict=True)]
    data = make_dataset("mixed", rows + [(x, "stranger", hand) for x in "ABL" for hand in hands_of(x, "lee")[:8]])
    assert Provenance.of(seen, seen.samples).overlap(data, data.samples) == (set(range(24)), {"copy"})


def test_real_clips_are_recognised_at_half_their_frame_rate_turned_and_mirrored(clips):
    trained = Provenance.of(clips, [sample for sample in clips.samples if sample.signer == "01"])
    rows = []
    for sample in clips.samples:
        clip = clips.landmarks(sample)[::2]
        clip.points[..., :2] = clip.points[..., :2] @ [[-1.96, 0.4], [0.4, 1.96]]
        rows.append((sample.label, f"copy of {sample.signer}", clip))
    copies = make_dataset("copies", rows)
    assert trained.overlap(copies, copies.samples) == (set(range(9)), {"copy of 01"})


def test_one_person_under_two_names_is_no_stranger():
    rows = [(x, name, hand + shift) for name, shift in (("mon", 0), ("tue", 1)) for x in "ABL" for hand in hands_of(x)]
    assert quick(make_dataset("twice", rows), "signer").tested_on == "training data"


def test_new_samples_by_known_or_unnamed_people_are_told_apart_from_strangers():
    finished = quick(small_dataset(signers=["lee", "rahman"]), "all")

    def later(*names):
        sources = {"Lee": "lee", "cortic": "cortic", "": "cortic"}
        rows = [(x, name, hand) for name in names for x in "ABL" for hand in hands_of(x, sources[name])[12:16]]
        return scored(finished, make_dataset("with " + ",".join(names) + "-", rows))

    assert later("Lee")["tested_on"] == "same person"
    assert (later("")["tested_on"], list(later("Lee", "cortic")["per_signer"])) == ("unknown signers", ["cortic"])


def test_a_fine_tuned_model_inherits_what_its_parent_saw_and_its_terms():
    seen = small_dataset("seen", signers=["rahman", "lee"])
    planned = plan_run(varied(preset("mlp-l2-first"), epochs=5, widths=[32]), seen, "all")
    publish(execute_run(create_run(planned.model_copy(update={"terms": "non-commercial"}))).folder, "parent")
    data = small_dataset()
    children = [run("mlp-l2-first", data, "signer", fold, epochs=2, init="parent") for fold in range(3)]
    assert {next(iter(child.test["per_signer"])): child.tested_on for child in children} == {
        "cortic": "unseen signers",
        "lee": "training data",
        "rahman": "training data",
    }
    assert {(child.config.terms, *child.config.recipe.settings["widths"]) for child in children} == {
        ("non-commercial", 32)
    }
    mixed = quick(data, "random", epochs=2, init="parent").test
    assert (list(mixed["per_signer"]), mixed["seen_in_training"] > 0) == (["cortic"], True)


def test_a_run_is_named_by_the_contents_of_its_init(tmp_path):
    data, file = small_dataset(), tmp_path / "start.safetensors"
    planned = []
    for seed in (0, 1):
        shutil.copy(quick(data, epochs=1, seed=seed).folder / "model.safetensors", file)
        planned.append(plan_run(varied(preset("mlp-l2-first"), epochs=1, init=str(file)), data))
    assert planned[0].name != planned[1].name
    assert "has changed since" in execute_run(create_run(planned[0])).message


def test_taught_signs_are_scored_without_their_own_examples():
    mine = Recognizer(quick(small_dataset(letters="AB"), "all", epochs=60).folder)
    mine.teach("W", [Landmarks.from_hand(hand) for hand in hands_of("W", "lee")[:5]])
    result = evaluate(mine.classifier, make_dataset("w", [("W", "", hand) for hand in hands_of("W", "lee")[:25]]))
    assert (result["other_signs"], result["seen_in_training"] >= 5, list(result["per_class"])) == (0, True, ["W"])
    assert result["accuracy"] > 0.5


def test_a_real_table_and_its_rounded_copy(real):
    import_sources([real.TABLES / "thomas.csv"], "thomas")
    import_sources([real.DATA / "faults" / "thomas-rounded.csv"], "rounded")
    finished = quick(open_dataset("thomas"), epochs=2)
    result = scored(finished, open_dataset("rounded"))
    assert (finished.tested_on, result["tested_on"]) == ("same person", "same person")
    assert result["samples"] <= finished.test["samples"]


def test_fine_tuning_the_bundled_word_model_on_its_own_clips_says_so(real):
    import_sources([real.WLASL / "videos" / word for word in ("book", "drink")], "own", most_per_signer=3)
    parent = Recognizer("asl-words").classifier.model.config.recipe
    recipe = varied(parent, init="asl-words", epochs=1, refit=False, balanced=False)
    assert execute_run(create_run(plan_run(recipe, open_dataset("own")))).tested_on != "unseen signers"


def test_labels_that_differ_only_in_case_are_scored_apart(tmp_path):
    rows = [(name, hand) for name, letter in (("I", "A"), ("i", "B"), ("ı", "L")) for hand in hands_of(letter)]
    table = tmp_path / "turkish.csv"
    table.write_text("\n".join(",".join([name, *map(str, hand.ravel())]) for name, hand in rows), "utf-8")
    import_sources([table], "turkish")
    scores = quick(open_dataset("turkish"), epochs=60).test
    assert (sorted(scores["per_class"]), scores["accuracy"] > 0.9) == (["I", "i", "ı"], True)
