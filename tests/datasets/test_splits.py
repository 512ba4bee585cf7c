import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan import HandspanError
from handspan.datasets import Sample, default_split, fold_count, split_dataset


def samples_from(rows):
    """`rows` are (label, signer, take, part)."""
    return [
        Sample(i, label, f"key{i}", i, 1, signer, take and label + take, part)
        for i, (label, signer, take, part) in enumerate(rows)
    ]


@st.composite
def datasets(draw):
    signers = st.sampled_from([f"s{n}" for n in range(draw(st.integers(1, 15)))])
    row = st.tuples(st.sampled_from("ABC"), signers, st.sampled_from(["", "", "1", "2", "3"]), st.just(""))
    return samples_from(draw(st.lists(row, min_size=30, max_size=150)))


@given(datasets(), st.sampled_from(["signer", "random"]))
def test_parts_share_no_sample_take_or_tested_signer_and_folds_do_not_overlap(samples, split):
    tested = []
    for fold in range(fold_count(samples, split)):
        try:
            parts = split_dataset(samples, split, fold)
        except HandspanError:
            continue
        assert sorted(sample.id for part in parts for sample in part) == list(range(len(samples)))
        takes = [{(sample.signer, sample.take) for sample in part if sample.take} for part in parts]
        assert sum(map(len, takes)) == len(set().union(*takes))
        assert {sample.label for sample in parts.validation} <= {sample.label for sample in parts.train}
        if split == "signer":
            assert {s.signer for s in parts.test}.isdisjoint(s.signer for s in parts.train + parts.validation)
        tested += [sample.id for sample in parts.test]
    assert len(tested) == len(set(tested))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(x, signer, "", "") for x in "AB" for signer in "pq"], "signer"),
        ([(x, "p", "", part) for x in "AB" for part in ("train", "test")], "official"),
        ([(x, "p", "", "") for x in "AABB"], "random"),
        ([(x, "p", "1", "") for x in "AABB"], "all"),
        ([("A", "p", "", ""), ("A", "p", "", ""), ("B", "q", "", ""), ("B", "q", "", "")], "random"),
    ],
)
def test_the_default_is_the_hardest_split_that_can_test(rows, expected):
    assert default_split(samples_from(rows)) == expected


def test_a_class_of_one_sample_stays_in_training():
    samples = samples_from([(x, "p", "", "") for x in "AAAAABBBBBC"])
    assert all(samples[-1] in split_dataset(samples, "random", fold).train for fold in range(5))


def test_a_dataset_keeps_its_own_validation_part():
    samples = samples_from([(x, "p", "", part) for x in "AB" for part in ("train", "validation", "test")])
    assert [{s.part for s in part} for part in split_dataset(samples, "official")] == [
        {"train"},
        {"validation"},
        {"test"},
    ]


@pytest.mark.parametrize(
    ("labels", "split", "fold", "message"),
    [
        ("AAAA", "random", 0, "two different signs"),
        ("AABB", "signer", 0, "at least two; add another"),
        ("AABB", "official", 0, "no test part"),
        ("AB", "random", 0, "only one take"),
        ("AABB", "random", 7, "folds 0 to 1"),
        ("AABB", "best", 0, "no split called"),
    ],
)
def test_an_impossible_split_says_what_to_do(labels, split, fold, message):
    with pytest.raises(HandspanError, match=message):
        split_dataset(samples_from([(x, "p", "", "") for x in labels]), split, fold)
