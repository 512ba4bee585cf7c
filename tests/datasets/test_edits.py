import json

import pytest

from handspan import HandspanError
from handspan.datasets import DatasetWriter, open_dataset
from handspan.datasets.edits import correct, delete, reassign, redo, relabel, undo
from tests.support.made import small_dataset


def test_edits_are_undone_and_redone_in_order():
    before = small_dataset()
    edits = [relabel(before, [0, 1], "b"), reassign(before, [2, 3], " Zoë "), delete(before, [2])]
    after = open_dataset("small")
    assert after.label_counts == {"A": 21, "B": 26, "L": 24}
    assert after.by_id[3].signer == "Zoë"
    assert after.removed_keys == {before.by_id[2].key}
    assert [*map(after.log.describe, edits)] == ["relabelling 2", "changing the signer of 2", "deleting 1"]
    for edit in reversed(edits):
        undo(before, edit)
    assert open_dataset("small").samples == before.samples
    for edit in edits:
        redo(before, edit)
    assert open_dataset("small").samples == after.samples


def test_a_repeated_or_outdated_undo_takes_back_nothing_else():
    dataset = small_dataset()
    first, second = delete(dataset, [0]), delete(dataset, [1])
    with pytest.raises(HandspanError, match="nothing was undone"):
        undo(dataset, first)
    undo(dataset, second)
    with pytest.raises(HandspanError, match="nothing was undone"):
        undo(dataset, second)
    delete(dataset, [2])
    with pytest.raises(HandspanError, match="nothing was redone"):
        redo(dataset, second)
    assert [sample.id for sample in open_dataset("small").deleted] == [0, 2]


def test_a_version_names_nobody_and_opens_after_its_edits_are_undone():
    edit = reassign(small_dataset(), [0], "Zoe")
    then = open_dataset("small")
    undo(then, edit)
    delete(then, [5])
    assert "Zoe" not in json.dumps(then.version)
    assert open_dataset("small", then.version).fingerprint == then.fingerprint != open_dataset("small").fingerprint


def test_corrections_made_during_an_import_are_one_edit():
    before = small_dataset()
    with DatasetWriter("small", "still"):
        edit = correct(before, {0: {"label": "X"}, 1: {"label": "Y", "signer": "Kim"}, 2: {"label": "X"}})
    assert [sample.label for sample in open_dataset("small").samples[:4]] == ["X", "Y", "X", "A"]
    undo(before, edit)
    assert open_dataset("small").samples == before.samples


def test_edits_and_versions_of_format_1_still_open():
    before = small_dataset()
    edits = [{"ids": [0, 1], "label": "X"}, {"ids": [1], "label": None}]
    (before.folder / "edits.json").write_text(json.dumps({"format": 1, "edits": edits}))
    edited = open_dataset("small")
    assert edited.label_counts["X"] == 1
    undo(edited, 1)
    undo(edited, 0)
    assert open_dataset("small").samples == before.samples
    assert open_dataset("small", {"samples": len(before), "edits": edits}).samples == edited.samples
