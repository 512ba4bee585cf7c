import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.vocabulary import matching_labels, read_vocabulary, split_words

WORDS = ["book", "thank you", "café"]


@pytest.mark.parametrize(
    "text",
    [
        "book,thank you,café",
        " book ,  thank\u00a0 you, cafe\u0301, ",
        "book\r\nthank you\r\n\r\ncafé\r\n",
        '"book";"thank you";"café"',
        "book\tthank you\tcafé\tbook",
        "book\u060c thank you\uff0ccafé",
    ],
)
def test_a_list_is_read_however_it_was_typed_or_saved(text, tmp_path):
    (file := tmp_path / "lesson").write_bytes(text.encode("utf-8-sig"))
    assert split_words(text) == read_vocabulary(text) == read_vocabulary(file) == read_vocabulary(str(file)) == WORDS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "# Week 3, with Ms Ito\nbook\nthank you\n  #\ncafé"),
        ("list.csv", "Word\r\nbook\r\nthank you\r\n\r\ncafé\r\n"),
        ("list.CSV", 'Week 3,,\n,,\nnote,Gloss,page\n"open, then close",book,4\n,thank you\nshort\n,café,9'),
        ("list.csv", "sign;Deutsch\nbook;Buch\nthank you;danke, vielen Dank\ncafé;Café"),
        ("list.tsv", "#\tword\n1\tbook\n2\tthank you\n3\tcafé"),
        ("list.csv", "book,thank you\ncafé"),
    ],
)
def test_a_files_comments_heading_and_other_columns_are_no_words(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert read_vocabulary(tmp_path / name) == WORDS


@pytest.mark.parametrize(
    ("name", "text"), [("a.txt", "sign\nword\n#bank"), ("a.csv", "sign,word,#bank"), ("a.csv", "#bank\nsign\nword")]
)
def test_words_that_only_look_like_a_heading_or_a_comment_are_kept(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert sorted(read_vocabulary(tmp_path / name)) == ["#bank", "sign", "word"]


@given(st.lists(st.text("abc é", min_size=1).map(lambda text: " ".join(text.split())).filter(bool), min_size=1))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_joined_words_come_back_once_each_and_in_order(words):
    assert split_words(", ".join(words)) == read_vocabulary(words) == list(dict.fromkeys(words))


def test_text_from_a_link_never_opens_a_file(tmp_path):
    (file := tmp_path / "words.txt").write_text("secret")
    assert split_words(str(file)) == [str(file)]


def test_a_bad_list_names_its_fault(tmp_path):
    (wide := tmp_path / "wide.txt").write_bytes("book".encode("utf-16"))
    for vocabulary, message in [(" , ", "no words"), ([], "no words"), ("lost.txt", "cannot be read"), (wide, "UTF-8")]:
        with pytest.raises(HandspanError, match=message):
            read_vocabulary(vocabulary)


def test_words_match_labels_in_any_case_and_a_typing_mistake_gets_a_hint():
    assert matching_labels(["CAFÉ", "Book"], WORDS) == ["café", "book"]
    assert matching_labels(split_words("i, I"), ["I", "i"]) == ["i", "I"]
    with pytest.raises(HandspanError, match=r"no sign for 'bok'; did you mean 'book'\?"):
        matching_labels(["café", "bok"], WORDS)
