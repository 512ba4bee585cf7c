import errno

import numpy as np
import pytest
from sklearn import metrics

from handspan import HandspanError, Recognizer
from handspan.datasets import Sample
from handspan.models.model import Model
from handspan.models.publishing import publish
from handspan.models.references import stored_references
from handspan.networks import preset, varied
from handspan.training import loop, trainer
from handspan.training.metrics import measure
from handspan.training.runs import create_run, list_runs, plan_run
from tests.support.made import hands_of, make_dataset, pair, run, small_dataset


def weights(finished):
    return (finished.folder / "model.safetensors").read_bytes()


def test_a_run_is_seeded_and_says_which_split_made_it(tmp_path, monkeypatch):
    first = run("mlp-dropout-one", small_dataset(), epochs=40)
    assert (first.config.split, len(first.test["per_signer"]), len(first.history["validation_mse"])) == (
        "signer",
        1,
        40,
    )
    assert first.test["accuracy"] > 0.6
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "other"))
    data = small_dataset()
    assert (
        weights(run("mlp-dropout-one", data, epochs=40))
        == weights(first)
        != weights(run("mlp-dropout-one", data, seed=1, epochs=40))
    )


@pytest.mark.parametrize(("name", "stop_at"), [("mlp-batchnorm-one", 0.5), ("mlp-base", 0.5), ("handshape", 0.7)])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, name, stop_at):
    whole = run(name, small_dataset(), epochs=4)
    monkeypatch.setenv("HANDSPAN_HOME", str(tmp_path / "other"))
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(trainer, "_REPORT_SECONDS", -1)
    folder, seen = create_run(plan_run(varied(preset(name), epochs=4), small_dataset())), [0]
    stopped = trainer.execute_run(folder, "cpu", lambda: seen[-1] >= stop_at, lambda done, _: seen.append(done))
    assert (stopped.state, any(folder.glob("*.safetensors"))) == ("cancelled", True)
    seen.clear()
    assert weights(trainer.execute_run(folder, "cpu", on_progress=lambda done, _: seen.append(done))) == weights(whole)
    assert seen[0] > 0


def test_divergence_a_full_disk_and_damage_are_states_that_hide_no_other_run(monkeypatch):
    data = small_dataset()
    run("mlp-base", data, epochs=1)
    run("mlp-l2-first", data, epochs=9, optimizer="sgd", learning_rate=1e20)
    (run("mlp-base", data, epochs=2).folder / "result.json").write_text("{")

    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Model, "save", no_space)
        assert "No space" in run("mlp-base", data, epochs=3).message
    assert sorted(found.state for found in list_runs()) == ["crashed", "damaged", "diverged", "finished"]
    assert [run("mlp-base", data, epochs=epochs).state for epochs in (2, 3)] == ["finished"] * 2


def test_metrics_agree_with_scikit_learn_and_a_declined_sign_is_wrong():
    random = np.random.default_rng(0)
    targets, labels = random.integers(7, size=300), list("ABCDEFG")
    p = random.dirichlet(np.ones(7), 300) * 0.7 + 0.3 * np.eye(7)[targets]
    is_known = random.random(300) > 0.1
    samples = [Sample(i, labels[t], str(i), i, 1, "pq"[i % 2]) for i, t in enumerate(targets)]
    ours, answers = (
        measure(samples, targets, np.log(p), p.max(1), is_known, labels),
        np.where(is_known, p.argmax(1), -1),
    )
    theirs = {
        "accuracy": metrics.accuracy_score(targets, answers),
        "mse": metrics.mean_squared_error(np.eye(7)[targets], p),
        "loss": metrics.log_loss(targets, p),
        "macro_f1": metrics.f1_score(targets, answers, labels=range(7), average="macro"),
        "top5": metrics.top_k_accuracy_score(targets, p, k=5),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-4)
    assert ours["per_signer"]["p"]["accuracy"] == pytest.approx((answers == targets)[::2].mean(), rel=1e-4)
    assert sum(count for _, read, count in ours["confusion"] if read == -1) == (~is_known).sum()


@pytest.mark.parametrize("name", ["handshape", "mlp-l2-first"])
def test_a_users_model_declines_what_is_unlike_its_signs(name):
    from handspan.landmarks import Landmarks

    finished = run(name, small_dataset(letters="AS", count=20), "all", epochs=8 if name == "handshape" else 60)
    read = Recognizer(finished.folder).classifier.read
    assert finished.test is None
    assert np.mean([read(Landmarks.from_hand(points)).is_known for points in hands_of("A")]) > 0.9
    assert np.mean([read(Landmarks.from_hand(points)).is_known for letter in "BW" for points in hands_of(letter)]) < 0.1


def test_two_handed_signs_differ_by_where_the_hands_are():
    def rows(signer):
        for first, second in zip(hands_of("B", signer)[:12], hands_of("L", signer), strict=False):
            size = np.ptp(first, axis=0).max()
            yield from (
                ("beside", signer, pair(first, second, [0.7 * size, 0])),
                ("above", signer, pair(first, second, [0, -0.8 * size])),
            )
            yield "alone", signer, first

    data = make_dataset("pairs", [row for signer in ("rahman", "cortic", "lee") for row in rows(signer)])
    finished = run("handshape", data, epochs=8)
    assert (finished.config.recipe.settings["hands"], finished.test["accuracy"] > 0.8) == (2, True)
    assert run("mlp-base", data, epochs=1).state == "finished"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("motion", {"epochs": 4, "members": 2}),
        ("bilstm", {"epochs": 12, "depth": 1}),
        ("c3d-small", {"epochs": 30, "width": 0.1, "augment": False, "batch_size": 6}),
    ],
)
def test_each_clip_family_learns_and_reads_a_video(clips, karsl_copy, name, changes):
    finished = run(name, clips, "all", validation_share=0, **changes)
    reading = Recognizer(finished.folder).recognize(next((karsl_copy / "01" / "train" / "0075").iterdir()))
    assert reading.text == "جهاز تنفسي"


def test_a_published_model_carries_examples_and_no_path(clips, home):
    finished = run("motion", clips, "all", epochs=1, members=1, validation_share=0)
    folder = publish(finished.folder, "كلمات")
    assert list(stored_references(folder)) == clips.labels
    assert str(clips.folder.parent) not in (folder / "config.json").read_text("utf-8")
    with pytest.raises(HandspanError, match="already a model"):
        publish(finished.folder, "كلمات")
    with pytest.raises(HandspanError, match="reads stills"):
        run("mlp-base", clips)
