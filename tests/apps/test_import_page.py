import zipfile

import pytest
from playwright.sync_api import expect

from handspan.datasets import open_dataset
from tests.support.serving import browser, open_page, settle
from tests.support.sources import HEADER, as_text, rows_of, write


@pytest.fixture
def page(server, chromium, home, monkeypatch):
    monkeypatch.setenv("HANDSPAN_HOME", str(server.home))
    with browser() as chromium:
        page = open_page(chromium, f"{server.url}/dashboard/data", viewport={"width": 1280, "height": 720})
        page.get_by_role("radio", name="Import", exact=True).click()
        yield page


def choose(page, files, **fields):
    labels = {"name": "Dataset to make or add to", "sign": "Sign in loose", "signer": "Signer, if the files do not say"}
    for field, text in fields.items():
        page.get_by_label(labels[field]).fill(text)
        page.keyboard.press("Enter")
        settle(page)
    page.locator("input[type=file]").first.set_input_files(files)


def finish(page, result, then="Import something else", shows="Choose files, and their signs"):
    page.locator(".st-key-import-start button").dblclick()
    expect(page.get_by_text(result)).to_be_in_viewport()
    settle(page)
    expect(page.get_by_test_id("stAlert")).to_have_count(1)
    page.get_by_role("button", name=then).click()
    expect(page.get_by_text(shows)).to_be_visible()


def test_a_preview_offers_layouts_and_corrections_and_names_every_failure(page, server, tmp_path):
    rows = [["signer", *HEADER], *([signer, *row] for signer, row in zip(["ann", "", ""], rows_of("ABC"), strict=True))]
    write(tmp_path, {"abc.csv": as_text(rows), "fixed.csv": as_text(rows).replace(",A,", ",X,")})
    choose(page, tmp_path / "abc.csv", name="abc", sign="L", signer="bo")
    expect(page.get_by_text("Signs: A (1), B (1), C (1)")).to_be_in_viewport()
    expect(page.get_by_text("Signers: ann (1), bo (2)")).to_be_visible()
    assert not (server.home / "datasets" / "abc").exists()
    finish(page, "Added 3 samples to abc, and skipped 0.")

    choose(page, tmp_path / "fixed.csv", name="abc")
    page.get_by_text("Change the sign of 1 from A to X").click()
    settle(page)
    finish(page, "Corrected the sign of 1 from A to X.")
    assert [(s.label, s.signer) for s in open_dataset("abc").samples] == [("X", "ann"), ("B", "bo"), ("C", "bo")]

    with zipfile.ZipFile(tmp_path / "people.zip", "w") as archive:
        for name in ("ann/hello.mp4", "ann/thanks.mp4", "bo/hello.mp4"):
            archive.writestr(name, name)
    choose(page, tmp_path / "people.zip", name="people")
    expect(page.get_by_text("signs hello, thanks; signers ann, bo")).to_be_visible()
    page.get_by_role("button", name="Use {signer}/{sign}.*").click()
    expect(page.get_by_text("Signs: hello (2), thanks (1)")).to_be_visible()
    page.locator(".st-key-import-start button").click()
    expect(page.get_by_text("All 3 failed, so nothing is stored.")).to_be_in_viewport()
    expect(page.get_by_role("listitem").filter(has_text=".mp4")).to_have_count(3)
    page.get_by_role("button", name="Import something else").click()
    expect(page.get_by_text("Choose files, and their signs")).to_be_visible()
    assert not list(server.home.rglob("people*"))


def test_a_table_a_zip_and_a_loose_picture_each_keep_their_own_signs(page, real, tmp_path):
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        for letter, folder, index in (("W", "W", 0), ("W", "W/later", 1), ("Y", "Y", 0)):
            archive.write(real.photos("cortic", letter)[index], f"{folder}/{index}.jpg")
    write(tmp_path, {"abc.csv": as_text(rows_of("ABC")), "my hand (1).jpg": real.photos("cortic", "L")[0].read_bytes()})
    choose(page, [tmp_path / name for name in ("abc.csv", "more.zip", "my hand (1).jpg")], name="mixed", sign="L")
    expect(page.get_by_text("Preview: 7 to add")).to_be_visible()
    finish(page, "Added 7 samples to mixed, and skipped 0.", "Browse this dataset", "Samples: 7 stills.")
    assert open_dataset("mixed").label_counts == {"A": 1, "B": 1, "C": 1, "L": 1, "W": 2, "Y": 1}
