from dataclasses import replace

import pytest
from rapidfuzz.distance import Levenshtein

from handspan import HandspanError, Recognizer
from handspan.datasets import open_dataset
from handspan.evaluation import evaluate
from handspan.landmarks import Landmarks
from handspan.networks import default_preset, preset, varied
from handspan.networks.tasks import LetterDecoding
from handspan.recognition.classifier import Classifier
from handspan.synthesis import spell
from handspan.training.runs import plan_run
from tests.support import recordings, two_handed
from tests.support.made import hand, hands_of, make_dataset, moving_dataset, phrases_dataset, run

TINY = {"reader_width": 32, "dilations": (1, 2, 4), "draws_per_sign": 20, "width": 32, "learning_rate": 0.01}


def errors(text, reading):
    """Networks this small and briefly trained slip now and then, in other places on another processor."""
    return Levenshtein.distance(text, reading.text) / len(text)


def test_stills_of_any_alphabet_become_a_reader_of_quick_spelling():
    letters = {"ب": "B", "ل": "L", "ي": "Y"}
    rows = [
        (label, x, points) for label in letters for x in ("lee", "cortic") for points in hands_of(letters[label], x)
    ]
    reader = Recognizer(run("spelling", make_dataset("arabic", rows), "all", epochs=4, streams=360, **TINY).folder)
    text = "بليل بي ليبل يب بلي"
    spelled = spell(text, {label: hand(letter) for label, letter in letters.items()}, 3.5, strokes=False)
    assert errors(text, recordings.spell(reader, spelled.hands, 30)) < 0.25
    assert reader.classifier.read(Landmarks.from_hand(hand("L"))).label == "ل"


def test_phrases_alone_teach_digits_punctuation_and_doubles_and_are_scored_by_character():
    texts = ["b1.", "1b", ".b1b", "b.", "11b", "1.b", "b1", ".1.", "bb1"]
    data = phrases_dataset(texts, {"B": "B", "1": "L", ".": "Y"})
    assert default_preset(data) == "spelling"
    finished = run("spelling", data, "signer", epochs=5, streams=720, refit=False, validation_share=0, **TINY)
    assert finished.config.labels == ["1", ".", "B"]
    scores = finished.test
    assert (scores["tested_on"], scores["samples"], scores["characters"]) == ("unseen signers", 9, 25)
    assert scores["character_error_rate"] < 0.2
    assert scores["substitutions"] + scores["deletions"] + scores["insertions"] == pytest.approx(
        25 * scores["character_error_rate"]
    )
    reader = Recognizer(finished.folder)
    assert evaluate(reader.classifier, data)["character_error_rate"] == scores["character_error_rate"]
    assert reader.classifier.read(Landmarks.from_hand(hand("B"))).label is None  # it has seen no picture


def test_stills_of_a_two_handed_alphabet_become_a_reader_too():
    finished = run("spelling", two_handed.dataset(["lee", "cortic"], "AUTC"), "all", epochs=4, streams=300, **TINY)
    reader = Recognizer(finished.folder)
    for text, speed, side in ("ACUTATUCTAU", 2.5, 1), ("TUACAUT", 0.7, -1):
        assert errors(text, recordings.played(reader, two_handed.spelled(text, "lee", speed, side))) < 0.35
    assert reader.classifier.read(two_handed.still("T", "lee", 0)).label == "T"


def test_what_a_speller_cannot_learn_from_is_refused():
    with pytest.raises(HandspanError, match="holds clips of signs"):
        plan_run(preset("spelling"), moving_dataset(count=1))
    with pytest.raises(HandspanError, match="no dataset called 'gone'"):
        plan_run(varied(preset("spelling"), stills="gone"), phrases_dataset(["b"], {"B": "B"}))


def test_pictures_have_a_say_in_a_stream_unless_the_reader_learns_from_real_phrases():
    stills, phrases = open_dataset(), phrases_dataset(["b", "bl"], {"B": "B", "L": "L"})
    chosen = varied(preset("spelling"), decoder={"still_weight": 0.2})
    plans = [(preset("spelling"), stills), (preset("spelling"), phrases), (chosen, phrases)]
    assert [plan_run(*plan, "all").task.decoder.still_weight for plan in plans] == [0.5, 0, 0.2]


def test_a_model_for_held_letters_is_not_scored_on_phrases(letters):
    model = letters.classifier.model
    task = model.config.task.model_copy(update={"decoder": LetterDecoding()})
    config = model.config.model_copy(update={"recipe": model.config.recipe.model_copy(update={"task": task})})
    with pytest.raises(HandspanError, match="not trained to read spelling in motion"):
        evaluate(Classifier(replace(model, config=config)), phrases_dataset(["b"], {"B": "B"}))
