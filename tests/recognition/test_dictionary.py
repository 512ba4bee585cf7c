import json

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from handspan import HandspanError, Recognizer
from handspan.landmarks import Landmarks
from handspan.models.catalog import find_model
from handspan.models.config import read_config
from handspan.models.model import Model
from handspan.models.references import stored_references
from handspan.networks import completed, preset, varied
from handspan.recognition.results import DOUBTFUL
from handspan.training.runs import create_run, plan_run
from handspan.training.trainer import execute_run
from handspan_apps.cli import app
from tests.support.made import PATHS, hand, hands_of, moving_dataset, moving_sign, run
from tests.support.recordings import played


@pytest.fixture(scope="module")
def dictionary():
    return Recognizer("asl-dictionary")


def sign(letter="B", path="across", signer="lee"):
    return moving_sign(hands_of(letter, signer)[3], PATHS[path])


def command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_the_bundled_word_models_are_one_encoder_and_the_dictionary_is_small(dictionary, words):
    assert (len(dictionary.labels), len(words.labels)) == (2000, 100)
    assert sum(file.stat().st_size for file in dictionary.folder.iterdir()) < 12 * 10**6
    assert dictionary.classifier.model.config.terms == words.classifier.model.config.terms == "non-commercial"
    assert dictionary.fork(words.labels).classifier.read(sign()).top == words.classifier.read(sign()).top


@pytest.mark.parametrize("name", ["asl-dictionary", "asl-words"])
def test_the_bundled_word_models_have_the_recipe_that_their_cards_name(name):
    assert read_config(find_model(name)).recipe == completed(preset("dictionary"))


def test_words_that_share_a_sign_are_one_match_with_one_confidence(dictionary):
    same_sign = dictionary.classifier.same_sign
    assert ("aid" in same_sign("help"), "doctor" in same_sign("physician"), same_sign("pizza")) == (True, True, [])
    guess = dictionary.classifier.read(sign())
    matches = guess.best(5000)
    assert sorted(word for match in matches for word in (match.label, *match.same_sign)) == sorted(dictionary.labels)
    assert guess.best() == matches[:10]
    assert guess.probabilities["aid"] == pytest.approx(guess.probabilities["help"], rel=0.01)
    assert sum(match.confidence for match in matches) < 1.01


def test_a_list_names_only_its_words_and_declines_the_models_other_signs(dictionary):
    clips = [stored_references(dictionary.folder)[word][0].landmarks for word in ("book", "drink", "aid")]
    book, drink, aid = (played(dictionary, clip) for clip in clips)
    assert (book.label, drink.label, aid.label, aid.to_json()["same_sign"]) == (
        "book",
        "drink",
        "help",
        ["aid", "assist"],
    )
    limited = dictionary.fork("Book, aid")
    assert (limited.labels, limited.vocabulary, len(dictionary.labels)) == (["aid", "book"], ["Book", "aid"], 2000)
    book, drink, aid = (played(limited, clip) for clip in clips)
    assert (book.label, drink.label, aid.label, aid.same_sign) == ("book", None, "aid", [])
    assert {word for word, _ in drink.top} == {"book", "aid"}


def test_a_list_cannot_bring_back_a_word_that_the_model_leaves_out(words):
    with pytest.raises(HandspanError, match="no sign for 'zero'"):
        words.fork(["book", "zero"])


def test_a_list_of_letters_limits_an_alphabet_and_a_list_of_words_does_not(letters):
    limited = letters.fork("l,y")
    assert [limited.classifier.read(Landmarks.from_hand(hand(x))).label for x in "LYB"] == ["L", "Y", None]
    assert letters.fork("Ana, Bob").labels == letters.labels


def test_a_list_may_hold_taught_signs_alone(dictionary):
    mine = dictionary.fork()
    for label, letter in (("across", "A"), ("down", "L")):
        mine.teach(f"my {label}", [sign(letter, label, "rahman")])
    assert played(mine, sign("L", "down")).text == "my down"
    only = mine.fork(["my across"])
    assert only.labels == ["my across"]
    book = stored_references(dictionary.folder)["book"][0].landmarks
    assert [played(only, clip).text for clip in (sign("A", "across"), book)] == ["my across", ""]
    assert played(only, sign("L", "down")).confidence < DOUBTFUL


def test_embeddings_are_unit_vectors_that_lie_close_for_one_sign(dictionary):
    mine, theirs, other = map(dictionary.embed, (sign(), sign(signer="rahman"), sign("L", "down")))
    assert (mine.shape, np.linalg.norm(mine)) == ((384,), pytest.approx(1))
    assert mine @ theirs > mine @ other + 0.3
    with pytest.raises(HandspanError, match="reads moving signs"):
        dictionary.embed(Landmarks.from_hand(hand("B")))


def test_a_model_is_published_with_its_list(dictionary):
    command("publish", "asl-dictionary", "lesson", "--vocabulary", "help, Book", "--examples", "none")
    assert Recognizer("lesson").labels == ["book", "help"]


@pytest.mark.parametrize("freeze", [True, False])
def test_training_from_the_dictionary_inherits_its_terms_and_may_leave_its_encoder_alone(dictionary, freeze):
    moving_dataset(count=2)
    result = command("train", "--data", "moving", "--init", "asl-dictionary", "--epochs", 2, *["--freeze"] * freeze)
    mine = Recognizer(result["run"]).classifier.model
    assert (result["preset"], result["top1"], mine.config.terms) == ("transfer", 1, "non-commercial")
    theirs, ours = (model.network.state_dict() for model in (dictionary.classifier.model, mine))
    assert all(torch.equal(ours[name], theirs[name]) for name in ours if not name.startswith("head.")) == freeze


def test_only_a_trained_encoder_can_be_frozen():
    with pytest.raises(HandspanError, match="name a model to start from"):
        run("dictionary", moving_dataset(count=1), freeze=True)


def test_the_dictionary_recipe_learns_and_resumes_to_the_same_weights(monkeypatch):
    data = moving_dataset(count=3)
    recipe = varied(preset("dictionary"), width=48, embedding=24, epochs=8, batch_size=9)
    whole = execute_run(create_run(plan_run(recipe, data)))
    assert whole.test["top1"] == 1
    monkeypatch.setattr("handspan.training.loop._CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("handspan.training.trainer._REPORT_SECONDS", 0)
    folder = create_run(plan_run(varied(recipe, name="resumed"), data))
    assert execute_run(folder, should_stop=(folder / "checkpoint.safetensors").exists).state == "cancelled"
    assert execute_run(folder).state == "finished"
    assert torch.equal(*(Model.load(run).network.head.weight for run in (whole.folder, folder)))
