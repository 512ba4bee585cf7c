import json
import zipfile

import numpy as np
import pytest

from handspan import HandspanError, Recognizer, housekeeping, workspace
from handspan.collecting import contributors, training
from handspan.collecting.collection import Collection, create_collection, find_collection, sign_list
from handspan.collecting.contributors import Contributor, take_samples
from handspan.collecting.flags import tracking_problem
from handspan.collecting.review import accepted_part, review
from handspan.datasets import Dataset, open_dataset
from handspan.datasets.edits import delete, reassign
from handspan.landmarks import Landmarks
from handspan.landmarks.points import HANDS, POSE
from handspan.media import read_video
from handspan.models.references import stored_references
from handspan.networks import preset, varied
from handspan.sharing.archives import pack
from handspan_apps.collecting.session import Session
from tests.support.made import PATHS, hand, hands_of, moving_sign

SOURCES = {"Annika": "rahman", "Bo": "cortic", "Chidi": "lee"}


def person(collection, name):
    return Contributor(collection, collection.tokens[-1], f"the secret of {name:20}")


def give(contributor, name, sign, points=None):
    points = hands_of(sign, SOURCES.get(name, "rahman"))[0] if points is None else points
    return contributor.keep(contributor.begin(sign, name), [Landmarks.from_hand(points - points.min(0) * 0.5)] * 6)


@pytest.fixture
def collection():
    made = create_collection("class", "A\nB, L", "still", 1)
    for name in SOURCES:
        for sign in made.signs:
            give(person(made, name), name, sign)
    return made


@pytest.mark.parametrize("text", ["cat,thank you", " cat \r\n\r\nthank\u00a0you\r\nCat\n", "cat\tthank you;"])
def test_a_list_is_read_however_it_was_pasted(text):
    assert sign_list(text) == ["cat", "thank you"]


def test_turkish_letters_stay_apart():
    collection = create_collection("class", "I, i, ı", "still")
    for sign in "Ii":
        give(person(collection, "Bo"), "Bo", sign, hand("A"))
    assert person(collection, "Bo").takes_of_each_sign(open_dataset("class").samples) == [1, 1, 0]


@pytest.mark.parametrize("text", ["", "cat", ",".join(map(str, range(301))), "cat," + "x" * 200])
def test_a_list_that_cannot_be_used_makes_no_class(text):
    with pytest.raises(HandspanError):
        create_collection("class", text, "still")
    assert not workspace.datasets_folder().exists()


def test_two_people_of_one_name_stay_apart_and_each_withdraws_only_their_own(collection):
    other = person(collection, "another Bo")
    assert [give(other, "bo", sign) for sign in "AB"] == ["bo (2)"] * 2
    dataset = open_dataset("class")
    reassign(dataset, housekeeping.ids_where(dataset, "signer", "bo (2)"), "Bonnie")
    delete(dataset, [dataset.samples[-1].id])
    assert other.withdraw() == 2
    assert open_dataset("class").samples == dataset.samples[:54]
    assert not any(b"Bonnie" in file.read_bytes() for file in dataset.folder.iterdir())


@pytest.mark.parametrize("close", [lambda now: setattr(now, "is_open", False), Collection.replace_link])
def test_a_closed_link_takes_nothing_but_withdrawals(collection, close):
    late = person(collection, "Bo")
    begun = late.begin("A", "Bo")
    with collection.changing() as now:
        close(now)
    with pytest.raises(HandspanError, match="closed"):
        late.keep(begun, [Landmarks.from_hand(hand("A"))])
    housekeeping.rename_dataset("class", "renamed")
    late.collection = find_collection(collection.tokens[0])
    assert late.withdraw() == 3
    assert open_dataset("renamed").signers == ["Annika", "Chidi"]


@pytest.mark.parametrize(
    ("limit", "value", "name", "cause"),
    [
        ("MAX_CONTRIBUTORS", 3, "Dee", "at most 3 people"),
        ("MAX_MEGABYTES", 0, "Bo", "is full"),
        ("SPARE_TAKES", 0, "Bo", "as often as"),
        ("MAX_NAME_LENGTH", 2, "Dee", "at most 2 characters"),
    ],
)
def test_a_link_is_limited_in_size(collection, monkeypatch, limit, value, name, cause):
    monkeypatch.setattr(contributors, limit, value)
    with pytest.raises(HandspanError, match=cause):
        give(person(collection, name), name, "A")
    assert len(open_dataset("class")) == 54


def test_a_link_is_limited_in_rate(monkeypatch):
    monkeypatch.setattr(contributors, "MAX_TAKES_A_MINUTE", 1)
    collection = create_collection("class", "A,B", "still")
    give(person(collection, "Bo"), "Bo", "A")
    with pytest.raises(HandspanError, match="wait a minute"):
        give(person(collection, "Chidi"), "Chidi", "A")


def test_the_socket_shows_nobody_elses_data_and_an_archive_holds_no_link(collection, tmp_path):
    def say(session, type, **details):
        return session.command(json.dumps({"type": type, "secret": "a stranger's own secret", **details}))

    session = Session(collection.tokens[-1])
    replies = [*say(session, "open"), *say(session, "example", sign="A"), *say(session, "withdraw")]
    assert (replies[0]["done"], replies[1]["figure"], replies[2]["takes"]) == ([0, 0, 0], None, 0)
    assert not any(secret in json.dumps(replies) for secret in (*SOURCES, collection.examples_secret))
    give(Contributor(collection, collection.tokens[-1], collection.examples_secret), "Teacher", "A")
    assert say(session, "example", sign="A")[0]["figure"]
    for request, cause in (({"type": "record", "sign": "A", "name": "x"}, "Agree"), ({"type": "keep"}, "no longer")):
        with pytest.raises(HandspanError, match=cause):
            say(session, **request)
    assert say(Session("guessed"), "open") == [{"type": "gone"}]
    pack(collection.folder, tmp_path / "class.zip")
    assert "class/collection.json" not in zipfile.ZipFile(tmp_path / "class.zip").namelist()


def test_a_moving_sign_is_recorded_from_real_frames_and_stored_only_when_kept(real):
    collection = create_collection("class", "book, drink", "clip")
    session, request = (
        Session(collection.tokens[-1]),
        {"secret": "s" * 16, "sign": "book", "name": "Bo", "agreed": True},
    )
    frames = [*read_video(real.clips_of_signer("36", 1)[0][1])][::2]
    session.command(json.dumps(request | {"type": "record"}))
    for time, pixels in [(-3.0, frames[0][1]), *frames, (4.1, frames[-1][1])]:
        *_, reply = session.frame(pixels, time)
    assert (reply["type"], reply["problem"], len(open_dataset("class"))) == ("taken", "", 0)
    assert session.command(json.dumps(request | {"type": "keep"}))[-1]["done"] == [1, 0]
    assert {file.suffix for file in collection.folder.iterdir()} - {".lock"} == {".json", ".jsonl", ".f32"}


def spoiled(change):
    clip = moving_sign(hand("L"), next(iter(PATHS.values())))
    clip.points[change] = np.nan
    return clip


@pytest.mark.parametrize(
    ("samples", "problem"),
    [
        (lambda: [spoiled(np.s_[:0])], ""),
        (lambda: [spoiled(np.s_[:, POSE])], "shoulders"),
        (lambda: [spoiled(np.s_[20:38, HANDS])], "hands were lost"),
        (lambda: [spoiled(np.s_[:0])[::8]], "Too few frames"),
        (lambda: [Landmarks.from_hand(hand("A"))] * 6, ""),
        (lambda: [Landmarks.from_hand(hand("A"))] * 2, "too few frames"),
        (lambda: [Landmarks.from_hand(hand("B") - hand("B").mean(0))] * 6, "outside"),
        (lambda: [Landmarks.from_hand(hand(letter)) for letter in "AAAABB"], "changed"),
    ],
)
def test_bad_tracking_is_named(samples, problem):
    found = tracking_problem(samples())
    assert problem in found
    assert bool(found) == bool(problem)


def test_a_clip_is_kept_without_its_idle_ends():
    (clip,) = take_samples(moving_sign(hand("L"), next(iter(PATHS.values())), rest=1.5), "clip")
    assert (clip.times[0], clip.has_hand.sum()) == (0, pytest.approx(31, abs=1))
    assert clip.times[-1] == pytest.approx(2, abs=0.15)


def test_a_wrong_take_is_flagged_and_left_out_until_it_is_accepted(collection):
    give(person(collection, "Dee"), "Dee", "A", hands_of("B")[10])
    give(person(collection, "Dee"), "Dee", "L", hands_of("L")[10] * (-1, 1) + (2, 0))  # with the other hand
    dataset = open_dataset("class")
    takes = review(collection, dataset)
    (odd,) = [take for take in takes if take.flag]
    assert (odd.signer, odd.sign, "more like “B”" in odd.flag) == ("Dee", "A", True)
    assert len(accepted_part(dataset, takes)) == len(dataset) - 6
    collection.accepted = [odd.name]
    assert accepted_part(dataset, review(collection, dataset)).samples == dataset.samples


def test_training_again_replaces_its_own_model_and_no_other(collection, monkeypatch):
    def trained():
        now, dataset = Collection.read(collection.folder), Dataset(collection.folder)
        training.start_training(now, accepted_part(dataset, review(now, dataset)))
        return training.latest_training(now)

    monkeypatch.setattr(training, "start_owner", lambda module, job: training.work(job))
    monkeypatch.setattr(training, "_recipe", lambda dataset: varied(preset("mlp-base"), epochs=2))
    (workspace.models_folder() / "class").mkdir(parents=True)
    first = trained()
    assert (first.model, set(first.score.people), first.score.tested_on) == ("class-2", {*SOURCES}, "unseen signers")
    assert first.score.accuracy == pytest.approx(np.mean(list(first.score.people.values())), abs=1e-3)

    published = workspace.models_folder() / "class-2"
    person(collection, "Bo").withdraw()
    assert {variants[0].recordings for variants in stored_references(published).values()} <= set(range(2, 13))
    assert set(stored_references(published)) == {"A", "B", "L"}
    person(collection, "Chidi").withdraw()
    assert "Bo" not in training.latest_training(collection).score.people
    second = trained()
    assert (second.model, second.score) == ("class-2", None)
    assert Recognizer("class-2").classifier.model.config.dataset_fingerprint == second.fingerprint
