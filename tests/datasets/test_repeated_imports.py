import json

import numpy as np
import pytest
from typer.testing import CliRunner

from handspan import HandspanError
from handspan.datasets import DatasetWriter, open_dataset
from handspan.datasets.edits import delete, undo
from handspan.datasets.importing import import_sources
from handspan.datasets.importing.entries import Entry
from handspan.landmarks import Landmarks
from handspan_apps.cli import app
from tests.support.sources import as_text, rows_of, write


@pytest.fixture
def table(tmp_path):
    def made(labels, name="t.csv", shift=0):
        return [write(tmp_path, {name: as_text(rows_of(labels, shift))}) / name]

    return made


def command(*arguments):
    return CliRunner().invoke(app, ["import", *map(str, arguments)], catch_exceptions=False).output


def test_a_dry_run_reports_what_an_import_does_and_stores_nothing(table, home):
    (source,) = table(["A", "A", "B", ""])
    text = command(source, "--name", "t", "--dry-run", "--signer", "Kim")
    assert all(part in text for part in ("A (2), B (1)", "Kim (3)", "row 4: The label is empty", "Would add 3"))
    dry = json.loads(command(source, "--name", "t", "--dry-run", "--json"))
    assert not home.exists()
    done = json.loads(command(source, "--name", "t", "--json"))
    assert dry | {"dry_run": False} == {key: done[key] for key in dry}
    assert (done["labels"], done["understood"]["signers"]) == ({"A": 2, "B": 1}, {"": 3})


def test_a_changed_label_or_signer_is_reported_and_applied_only_when_asked(table):
    import_sources(table("AAB"), "t", signer="ann")
    corrected = table("XXB", "corrected.csv")
    assert "add --update to change the sign of 2 from A to X" in command(*corrected, "--name", "t")
    import_sources(corrected, "t", update=True, dry_run=True)
    assert open_dataset("t").label_counts == {"A": 2, "B": 1}
    report = import_sources(corrected, "t", signer="bo", update=True)
    assert [list(row.values()) for row in report.changes] == [
        ["label", "A", "X", 2, True],
        ["signer", "ann", "bo", 3, True],
    ]
    assert [(s.label, s.signer) for s in open_dataset("t").samples] == [("X", "bo"), ("X", "bo"), ("B", "bo")]
    assert import_sources(corrected, "t").changes == []
    undo(open_dataset("t"), 0)
    assert (open_dataset("t").labels, open_dataset("t").signers) == (["A", "B"], ["ann"])


def test_a_new_aspect_corrects_the_samples_and_does_not_double_them(table):
    import_sources(table("AB"), "t")
    before = open_dataset("t")
    for aspect in (1.333, 2, None):
        import_sources(table("AB"), "t", aspect=aspect)
    after = open_dataset("t")
    old, new = (dataset.landmarks(dataset.samples[1]).right_hand for dataset in (before, after))
    assert (len(after), after.fingerprint != before.fingerprint) == (2, True)
    assert np.allclose(new, old * [2, 1, 1, 1])


def test_rows_that_format_1_stored_with_their_aspect_are_recognised(table):
    landmarks = Landmarks.from_hand(np.array(rows_of("A")[0][1:], float).reshape(21, 2) * [1.333, 1])
    with DatasetWriter("old", "still") as writer:
        writer.add(landmarks, "A", Entry("", landmarks=landmarks).digest(), "external")
    report = import_sources(table("A"), "old", aspect=1.333)
    assert (report.already_there, report.changes) == (1, [])


def test_deleted_samples_stay_deleted_unless_they_are_asked_for(table):
    import_sources(table("AAB"), "t")
    delete(open_dataset("t"), [0, 2])
    report = import_sources(table("AAB", "copy.csv"), "t")
    assert (report.added, report.already_there, report.deleted, len(open_dataset("t"))) == (0, 1, 2, 1)
    assert import_sources(table("AAB"), "t", restore=True).added == 2


def test_an_interrupted_import_stays_unfinished_until_that_one_is_finished(table):
    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    for name in ("t", "given up"):
        with pytest.raises(KeyboardInterrupt):
            import_sources(table("AABB", "first/t.csv"), name, on_progress=interrupt)
    assert "is unfinished" in command(*table("CC", "second/t.csv", shift=9), "--name", "t")
    import_sources(table("AABB", "first/t.csv"), "t", most_per_signer=1)
    assert not open_dataset("t").is_complete
    assert import_sources(table("AABB", "moved/t.csv"), "t").added == 1
    command("--name", "given up", "--abandon")
    assert [(len(d), d.is_complete) for d in map(open_dataset, ("t", "given up"))] == [(6, True), (2, True)]


def test_a_refused_import_leaves_things_as_they_were(table, tmp_path, home):
    import_sources(table("AB"), "t")
    for name in ("t", "new"):
        with pytest.raises(HandspanError, match="Nothing could be imported") as refusal:
            import_sources([write(tmp_path / "clips", {"A/1.parquet": "1", "B/2.parquet": "2"})], name)
        assert len(refusal.value.skipped) == 2
    assert open_dataset("t").is_complete
    assert [folder.name for folder in (home / "datasets").iterdir()] == ["t"]
