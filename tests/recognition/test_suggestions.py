import pytest

from handspan.recognition.results import Segment
from handspan.recognition.suggestions import WordList

ENGLISH = WordList.of(None)


@pytest.mark.parametrize(("spelled", "word"), [("HELO", "HELLO"), ("apuil", "APRIL"), ("SWALEW", "SWALLOW")])
def test_a_misread_word_is_among_the_suggestions(spelled, word):
    assert word in ENGLISH.suggest(spelled)


def test_the_spelled_word_and_slurs_are_never_offered_and_nonsense_gets_nothing():
    assert ENGLISH.likeliest("DUCK")[0] == "DUCK"
    assert not {"DUCK", "FUCK", "DICK"} & set(ENGLISH.suggest("DUCK", 40))
    assert ENGLISH.suggest("QXZJQXZJ") == ENGLISH.suggest("A") == ENGLISH.suggest("") == []


def test_a_users_own_words_replace_the_list_in_any_script():
    words = WordList.of(["Siobhan", "Şeyma", "مريم"])
    assert [words.suggest(x) for x in ("SOBHAN", "ŞEYA", "مرم", "HELO")] == [["SIOBHAN"], ["ŞEYMA"], ["مريم"], []]


@pytest.mark.parametrize("alternative", "MN")
def test_a_letters_own_alternatives_decide(alternative):
    tops = [[("T", 0.5), (alternative, 0.4)], [("A", 1)], [("P", 1)]]
    segments = [Segment(top[0][0], 0, 1, top[0][1], top) for top in tops]
    assert WordList.of(["map", "nap"]).suggest(segments)[0] == f"{alternative}AP"
