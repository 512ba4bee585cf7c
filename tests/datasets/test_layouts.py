"""What is understood from names and indexes. No picture is opened, so the files need not hold any."""

import json
import shutil

import openpyxl
import pytest
from PIL import Image

from handspan import HandspanError
from handspan.datasets.examples import Example, examples_to_json
from handspan.datasets.importing import Refusal, import_sources
from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.formats.wlasl import span_to_cut
from handspan.landmarks import Landmarks
from tests.support.made import hand
from tests.support.sources import as_text, found_in, rows_of, write


def understood(*paths, **options):
    """Each file as "sign:signer:part:take", or "-" if it is skipped."""
    return " ".join(
        ":".join([e.label, e.signer, e.part, e.take]).rstrip(":") if isinstance(e, Entry) else "-"
        for e in found_in(*paths, **options)
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("A/1.JPG ب/1.heic A/Thumbs.db __MACOSX/A/._1.jpg .DS_Store", "A ب"),
        ("1.jpg 2.jpg", "src src"),
        ("src/A/1.jpg src/B/1.jpg", "A B"),
        ("data/hello/IMG_1.jpg data/yes/IMG_2.jpg data/yes/yes_again.jpg", "hello yes yes"),
        ("A/ann.jpg A/bo.jpg B/ann.jpg", "A A B"),
        ("ann/A/1.png bo/A/1.png cover.png notes.pdf", "A:ann A:bo - -"),
        ("ann/hi/1.mp4 ann/no/1.mp4 ann/0.jpg bo/hi/1.mp4 bo/no/1.mp4 bo/0.jpg", "hi:ann no:ann hi:bo no:bo - -"),
        ("ann/test/1.mp4 ann/train/1.mp4 ann/yes/1.mp4", "test:ann train:ann yes:ann"),
        ("Train/A/1.png val/A/1.png val/B/1.png test/1.png", "A::train A::validation B::validation -"),
        ("asl_train/A/1.png asl_test/A/2.png", "A::test A::train"),
        ("ann/test/A/1.png ann/train/A/1.png bo/A/1.png", "A:ann:test A:ann:train A:bo"),
        ("A/test/1.png A/train/1.png B/train/1.png", "A::test A::train B::train"),
        ("Dev/A/1.jpg Kim/A/1.jpg Val/A/1.jpg", "A:Dev A:Kim A:Val"),
        ("A/take1/1.jpg A/take2/1.jpg B/take1/1.jpg C/1.jpg", "A:::A/take1 A:::A/take2 B:::B/take1 C"),
        ("ann/hi/rep_1/1.jpg bo/hi/rep_1/1.jpg", "hi:ann::hi/rep_1 hi:bo::hi/rep_1"),
        ("2026-03-01/A/1.jpg 2026-03-02/A/1.jpg", "A:::A/2026-03-01 A:::A/2026-03-02"),
        ("monday/A/1.jpg tuesday/A/1.jpg", "A:::A/monday A:::A/tuesday"),
        ("hi/signer1/1.mp4 hi/signer2/1.mp4 no/signer1/1.mp4", "hi:signer1 hi:signer2 no:signer1"),
        ("signer1/hi.mp4 signer1/no.mp4 signer2/hi.mp4", "hi:signer1 no:signer1 hi:signer2"),
        ("hi/1.jpg hi/more/2.jpg hi/more/3.jpg no/1.jpg", "hi hi hi no"),
        ("A/left/1.jpg A/right/1.jpg B/1.jpg", "A A B"),
        ("hi/images/1.jpg no/images/1.jpg", "hi no"),
        ("hello/ann.mp4 hello/bo.mp4 book/ann.mp4", "book hello hello"),
        ("ann/hello/1.mp4 bo/book/1.mp4", "hello:ann book:bo"),
        ("Ana/hola/1.mp4 Bo/hola/1.mp4 Eva/hola/1.mp4", "hola:Ana hola:Bo hola:Eva"),
        ("s1/باب/1.mp4 s2/باب/1.mp4 s2/كتاب/1.mp4", "باب:s1 باب:s2 كتاب:s2"),
        ("ann/sign1/1.mp4 ann/sign2/1.mp4 will/sign1/1.mp4", "sign1:ann sign2:ann sign1:will"),
        ("A/A/1.jpg A/B/1.jpg B/A/1.jpg B/B/1.jpg", "A:A B:A A:B B:B"),
        ("hi/take_a/1.mp4 hi/take_b/1.mp4 no/take_a/1.mp4", "hi:::hi/take_a hi:::hi/take_b no:::no/take_a"),
        ("left_hand/A/1.jpg right_hand/A/1.jpg", "A:::A/left_hand A:::A/right_hand"),
        ("x_train/x_train/A/1.jpg x_train/x_train/B/1.jpg x_test/x_test/A_1.jpg", "A::train B::train -"),
        ("A/1.jpg A/1.xml A/2.jpg A/2.xml README.txt", "A A - - -"),
        ("all/024_001_001.mp4 all/030_002_005.mp4", "024:001 030:002"),
        ("02/02/train/0071-0170/0071/03_02_0071_(1_2)_c.mp4", "0071:02:train"),
    ],
)
def test_folder_layouts_are_recognised(tmp_path, files, expected):
    assert understood(write(tmp_path / "src", files.split())) == expected


@pytest.mark.parametrize(
    ("files", "layout", "expected"),
    [
        ("ann/hi.mp4 ann/no.mp4 bo/hi.mp4", "{signer}/{sign}.*", "hi:ann no:ann hi:bo"),
        ("ann/no_10.mp4 ann/thank_you_1.mp4 bo/no.mp4", "{signer}/{sign}#.*", "no:ann thank_you:ann no:bo"),
        ("hi.mp4 no.mp4", "{sign}.*", "hi no"),
        ("images/A1.jpg images/B1.jpg", "*/{sign}#.*", "A B"),
        ("hi/0/1.jpg hi/1/1.jpg no/0/1.jpg", "{sign}/{take}/*", "hi:::hi/0 hi:::hi/1 no:::no/0"),
        ("A/ann/1.jpg A/bo/1.jpg B/ann/1.jpg", "{sign}/{signer}/*", "A:ann A:bo B:ann"),
        ("book/ann/1.mp4 book/bo/1.mp4 hello/ann/1.mp4", "{sign}/{signer}/*", "book:ann book:bo hello:ann"),
        ("hola/Ana/1.mp4 hola/Bo/1.mp4 sí/Ana/1.mp4", "{sign}/{signer}/*", "hola:Ana hola:Bo sí:Ana"),
        ("dos/ana/1.mp4 tres/ana/1.mp4 uno/ana/1.mp4", "{sign}/{signer}/*", "dos:ana tres:ana uno:ana"),
        ("hola/t1/1.mp4 hola/t2/1.mp4 sí/t1/1.mp4", "{sign}/{take}/*", "hola:::hola/t1 hola:::hola/t2 sí:::sí/t1"),
        ("ann/01_hello.mp4 ann/02_book.mp4 bo/01_hello.mp4", "{signer}/*_{sign}#.*", "hello:ann book:ann hello:bo"),
        ("ann/book-ann.mp4 bo/hello-bo.mp4", "{signer}/{sign}#-*", "book:ann hello:bo"),
        ("train/A0_jpg.rf.1f.jpg train/B0_jpg.rf.2e.jpg", "{sign}#_*", "A::train B::train"),
        ("Dev/A/1.jpg Val/A/1.jpg", "{signer}/{sign}/*", "A:Dev A:Val"),
        ("Kim/A/1.jpg Test/A/1.jpg", "{signer}/{sign}/*", "A:Kim A:Test"),
        ("extra/A/1.jpg test/A/1.jpg train/A/1.jpg", "{split}/{sign}/*", "A A::test A::train"),
        ("ann/desk/A/1.jpg ann/sofa/A/1.jpg bo/desk/A/1.jpg", "{signer}/*/{sign}/*", "A:ann A:ann A:bo"),
    ],
)
def test_two_plausible_readings_are_refused_with_the_layouts_to_choose_from(tmp_path, home, files, layout, expected):
    source = write(tmp_path / "src", files.split())
    with pytest.raises(Refusal) as refusal:
        import_sources([source], "mine")
    assert f'--layout "{layout}"' in str(refusal.value)
    assert not home.exists()
    assert understood(source, layout=layout) == expected


@pytest.mark.parametrize(
    "files", ["images/1.jpg images/2.jpg", "train/1.jpg test/2.jpg", "signer1/1.jpg signer2/1.jpg"]
)
def test_a_folder_that_names_no_sign_is_never_made_one(tmp_path, files):
    source = write(tmp_path / "src", files.split())
    with pytest.raises(Refusal, match="Nothing says which sign"):
        import_sources([source], "mine")
    assert import_sources([source], "mine", label="A", dry_run=True).signs == {"A": 2}


def test_a_take_or_a_folder_of_tables_is_no_class_folder(tmp_path):
    write(tmp_path, {"take1/1.jpg": "1", "mine/2.jpg": "2", "mine/t.csv": as_text(rows_of("AB"))})
    report = import_sources([tmp_path / "take1", tmp_path / "mine"], "mine", dry_run=True)
    assert (report.signs, len(report.skipped)) == ({"A": 1, "B": 1}, 2)


def test_a_layout_may_start_at_the_source_or_inside_a_wrapper_and_reports_what_does_not_fit(tmp_path):
    write(tmp_path, ["ann/A/1.jpg", "bo/A/1.jpg", "bo/A/deeper/2.jpg", "all/export/kim/hi.mp4"])
    assert understood(tmp_path / "ann") == "A"
    assert understood(tmp_path / "ann", layout="{signer}/{sign}/*") == "A:ann"
    assert understood(tmp_path / "bo", layout="{signer}/{sign}/**") == "A:bo A:bo"
    assert understood(tmp_path / "bo", layout="{sign}/*") == "A -"
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "all")
    assert understood(tmp_path / archive, layout="{signer}\\{sign}.*") == "hi:kim"
    for layout, message in (("{who}/{sign}/*", "may hold"), ("{sign}/{sign}/*", "once each"), ("{sign}", "End the")):
        with pytest.raises(HandspanError, match=message):
            understood(tmp_path / "ann", layout=layout)


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("metadata.csv", "file_name,label,signer,split\nv/a.mp4,NA,7,train\nv/b.mp4,001,8,test\nw/a.mp4,x,8,test\n"),
        (
            "list.txt",
            "\ufeffOur clips\r\n\r\nGloss;Participant ID;Subset;Video Path\r\n"
            "NA;7;Train.;v\\A.MP4\r\n;;;\r\n001;8;TEST;C:\\old\\v\\b.mp4\r\nx;8;test;gone\r\n",
        ),
        (
            "metadata.jsonl",
            '{"file_name": "./v/a.mp4", "label": "NA", "signer": 7, "split": "train"}\n'
            '{"file_name": "b", "label": "001", "signer": 8, "split": "test"}\n{"label": "x"}\n',
        ),
    ],
)
def test_a_metadata_table_names_the_clips(tmp_path, name, index):
    write(write(tmp_path, ["v/a.mp4", "v/b.mp4", "v/extra.mp4"]), {name: index})
    assert understood(tmp_path) == "NA:7:train 001:8:test - -"
    assert understood(tmp_path / name) == "NA:7:train 001:8:test -"
    assert understood(tmp_path, format="folders", layout="{sign}/*") == "v v v -"


@pytest.mark.parametrize(
    ("name", "index", "message"),
    [
        ("metadata.csv", b"which,what\n", "needs a header"),
        ("list.csv", b"v/1.mp4,hi\n", "needs a header"),
        ("labels.csv", "file_name,label\nv/1.mp4,sí\n".encode("cp1252"), "Line 2 is not UTF-8"),
        ("labels.csv", "file_name,label\nv/1.mp4,hi\n".encode("utf-16"), "not UTF-8"),
        ("labels.csv", b'file_name,label\nv/1.mp4,"hi\nv/2.mp4,no\n', "Line 2 opens a quot"),
        ("labels.txt", "file_name\tlabel\nv/1.mp4\thi\n".encode("utf-16"), "as CSV UTF-8"),
        ("list.txt", b"1.mp4 hi\n2.mp4 no\n", "may hold the labels"),
        ("labels.csv", b"Datei;Zeichen\n1;hi\n2;no\n", "may hold the labels"),
        ("labels.ods", b"PK", "may hold the labels"),
        ("metadata.parquet", b"PAR1", "may hold the labels"),
        ("labels.xlsx", b"cut short", "damaged"),
        ("labels.csv", b"file,label\nelsewhere.mp4,hi\n", "listed but not there|not listed"),
    ],
)
def test_an_unusable_index_never_falls_back_to_folder_names(tmp_path, name, index, message):
    with pytest.raises(HandspanError, match=message):
        import_sources([write(tmp_path / "src", {"v/1.mp4": "1", "v/2.mp4": "2", name: index})], "mine", dry_run=True)


def test_class_folders_are_refused_beside_a_file_that_labels_their_files_but_not_beside_a_list(tmp_path):
    write(tmp_path, {"ann/1.mp4": "1", "bo/2.mp4": "2", "train.txt": "ann/1.mp4\n", "classes.json": '["ann", "bo"]'})
    assert understood(tmp_path) == "ann bo - -"
    with pytest.raises(HandspanError, match=r"notes\.json may hold the labels"):
        understood(write(tmp_path, {"notes.json": '[{"clip": "ann/1.mp4", "shows": "hi"}]'}))
    assert understood(tmp_path, format="folders") == "ann bo - - -"


@pytest.mark.parametrize(
    ("names", "expected"), [("Dev Kim Val", "A A A"), ("extra train val", "A A::train A::validation")]
)
def test_tables_and_indexes_are_parts_by_their_names_only_beside_other_parts(tmp_path, names, expected):
    for name in names.split():
        write(tmp_path / "tables", {f"{name}.csv": as_text(rows_of("A"))})
        write(tmp_path / "indexed" / name, {"1.jpg": name, "metadata.csv": "file_name,label\n1.jpg,A"})
    assert understood(tmp_path / "tables") == understood(tmp_path / "indexed") == expected


def test_a_signer_comes_from_a_folder_or_the_user_and_never_from_a_files_name(tmp_path):
    taught = examples_to_json([Example("hi", Landmarks.from_hand(hand("L")))])
    write(
        tmp_path / "days",
        {"monday.csv": as_text(rows_of("A")), "tuesday.csv": as_text(rows_of("A")), "me.json": taught},
    )
    assert understood(tmp_path / "days") == "hi A A"
    assert understood(tmp_path / "days", layout="{signer}.csv") == "hi A:monday A:tuesday"
    people = write(tmp_path / "people", {"ann/my-signs.json": taught, "bo/my-signs.json": taught})
    for sources in ([people], sorted(people.iterdir()), sorted(people.glob("*/*"))):
        assert understood(*sources) == "hi:ann hi:bo"
    for folders, expected in ((("ann", "bo"), "A:ann A:bo"), (("monday", "tuesday"), "A A"), (("day1", "day2"), "A A")):
        assert (
            understood(write(tmp_path / folders[0], {f"{f}/t.csv": as_text(rows_of("A")) for f in folders})) == expected
        )
    assert understood(*(write(tmp_path / name, ["A/1.jpg"]) for name in ("laptop", "phone"))) == "A A"


def test_karsl_uses_a_workbook_from_any_source_and_asks_for_its_archives_to_be_unpacked(tmp_path):
    book = openpyxl.Workbook()
    for row in (["SignID", "Sign-Arabic", "Sign-English"], [71, "هيكل", "Skeleton"]):
        book.active.append(row)
    book.save(write(tmp_path / "labels", ["x.pdf"]) / "KARSL-502_Labels.xlsx")
    clips = write(tmp_path / "clips", ["03_02_0071_(1_2)_c.mp4"])
    assert understood(clips, tmp_path / "labels", language="english") == "Skeleton:02 -"
    write(tmp_path / "labels", ["01/train/0001-0070.7z"])
    with pytest.raises(Refusal, match=r"0001-0070\.7z.*unpack it"):
        import_sources([tmp_path / "labels"], "karsl")


def test_words_that_share_a_clip_each_keep_it(tmp_path):
    clip = {"frame_start": 1, "frame_end": -1, "signer_id": 5, "split": "val"}
    index = [
        {"gloss": gloss, "instances": [clip | {"video_id": id}]} for id, gloss in enumerate(["tall", "high", "high"])
    ]
    write(tmp_path / "src", {"index.json": json.dumps(index), **{f"videos/{id}.mp4": "same" for id in range(3)}})
    report = import_sources([tmp_path / "src"], "wlasl", dry_run=True)
    assert (report.formats, report.added, len(report.skipped)) == (["wlasl"], 2, 1)


@pytest.mark.parametrize(
    ("span", "length", "is_cut_already"),
    [((30, 70), 109, False), ((30, 70), 69, False), ((30, 70), 40, True), ((5, 70), 65, True), ((90, None), 60, True)],
)
def test_a_wlasl_clip_is_cut_only_once(span, length, is_cut_already):
    assert span_to_cut(span, range(length)) == ((0, None) if is_cut_already else span)


def test_a_gif_is_a_still_or_a_clip_by_its_frames(tmp_path):
    first, second = Image.new("L", (8, 8)), Image.new("L", (8, 8), 255)
    first.save(tmp_path / "1.gif")
    first.save(tmp_path / "2.gif", save_all=True, append_images=[second])
    assert [entry.kind for entry in found_in(tmp_path, label="A")] == ["still", "clip"]
