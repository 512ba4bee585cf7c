import json
import re

from playwright.sync_api import expect

from handspan.models.publishing import publish
from tests.support import serving
from tests.support.made import handspan, run
from tests.support.serving import browser, open_demo, part, upload


def test_the_live_page_writes_david_and_the_text_can_be_edited(server, david_camera):
    with browser(david_camera) as chromium:
        page = open_demo(chromium, server.url, permissions=["clipboard-read", "clipboard-write"])
        part(page, "start").click()
        expect(part(page, "status")).to_have_text("No hand in view")
        # The camera plays in a loop, and a slow machine may miss the start of the first round.
        expect(part(page, "text")).to_have_text(re.compile("^(A?V?I?D ?)?DAVID$"))
        part(page, "stop").click()
        part(page, "backspace").click()
        other = part(page, "alternatives").get_by_role("button").first
        letter = other.inner_text()
        other.click()
        part(page, "copy").click()
        expect(part(page, "copy")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()").endswith(f"DAV{letter}")
        part(page, "clear").click()
        expect(part(page, "text")).to_be_empty()


def test_it_says_when_there_is_no_camera_or_no_permission(server, david_camera):
    for camera, is_allowed, message in (
        (None, True, "No camera was found"),
        (david_camera, False, "camera is blocked"),
    ):
        with browser(camera, is_allowed) as chromium:
            page = open_demo(chromium, server.url)
            part(page, "start").click()
            expect(part(page, "cover-text")).to_contain_text(message)


def test_it_reconnects_by_itself_and_keeps_its_text(david_camera, tmp_path):
    with browser(david_camera) as chromium:
        with serving.server(tmp_path) as first:
            page = open_demo(chromium, first.url)
            part(page, "start").click()
            expect(part(page, "text")).not_to_be_empty()
            first.process.kill()
            expect(part(page, "status")).to_contain_text("Reconnecting")
        before = part(page, "text").inner_text()
        with serving.server(tmp_path, first.port):
            expect(part(page, "text")).to_have_text(re.compile(f"^{before} ."))


def test_uploads_are_answered_and_then_deleted(server, real, chromium, tmp_path):
    (tmp_path / "<b>notes.txt").write_text("hello")
    with browser() as chromium:
        page = open_demo(chromium, server.url)
        result = upload(page, real.photos("rahman", "W")[0])
        expect(result.locator(".hs-result")).to_have_text("W")
        expect(result.locator(".hs-photo svg path")).to_have_count(6)
        expect(upload(page, tmp_path / "<b>notes.txt")).to_contain_text("not a picture or a video")
        expect(upload(page, real.VIDEOS / "david.mp4").locator(".hs-timeline bdi")).to_have_text(list("DAVID"))
        with page.expect_download() as download:
            page.get_by_text("Download SRT").click()
        assert download.value.path().read_text().endswith("\nDAVID\n")
        page.get_by_role("tab", name="Signs").click()
        expect(page.locator(".hs-chart svg")).to_have_count(26)
    assert server.uploads == []


def test_a_taught_sign_is_read_at_once_and_only_for_its_teacher(server, real, chromium, tmp_path):
    camera = real.as_camera(
        tmp_path / "v.mjpeg", [(t - 1.6, p) for t, p in real.webcam_frames("held-v.mp4") if 1.6 < t < 2.6]
    )
    name = "<i>سلام</i>"
    with browser(camera) as chromium:
        teacher = open_demo(chromium, server.url)
        teacher.get_by_role("button", name="Teach").click()
        part(teacher, "teach-name").fill(name)
        teacher.get_by_role("button", name="Show it").click()
        expect(part(teacher, "teach-hint")).to_contain_text(f"Learned “{name}”. Try it now. It is very close to “V”")
        expect(part(teacher, "text")).to_contain_text(name)
        with teacher.expect_download() as download:
            part(teacher, "download").click()
        assert [example["label"] for example in json.loads(download.value.path().read_bytes())["examples"]] == [
            name
        ] * 5

        visitor = open_demo(chromium, server.url)
        part(visitor, "start").click()
        expect(part(visitor, "text")).to_have_text("V")
        teacher.close()
        part(visitor, "load").set_input_files(download.value.path())
        expect(part(visitor, "label")).to_have_text(name)
        visitor.get_by_role("button", name="Teach").click()
        part(visitor, "save-name").fill("with-mine")
        visitor.get_by_role("button", name="Save as a model").click()
        expect(part(visitor, "teach-hint")).to_contain_text("Saved")
        visitor.get_by_role("button", name=f"Forget {name}").click()
        expect(part(visitor, "label")).to_have_text("V")
    assert (server.home / "models" / "with-mine" / "taught.json").exists()


def test_a_practice_word_can_be_finished(server, david_camera):
    with browser(david_camera) as chromium:
        page = open_demo(chromium, server.url)
        page.get_by_role("button", name="Practise").click()
        part(page, "word").fill("david")
        page.get_by_role("button", name="Begin").click()
        expect(part(page, "drawing").locator("svg")).to_be_visible()
        expect(part(page, "target")).to_have_text("Done!")
        expect(part(page, "score")).to_have_text(re.compile("[345] of 5"))


def test_the_live_page_writes_words(server, real, chromium, tmp_path):
    clips = real.clips_of_signer("11", 6)[1:4]
    with browser(real.as_camera(tmp_path / "words.mjpeg", real.joined(clips)[0])) as chromium:
        page = open_demo(chromium, f"{server.url}/?model=asl-words")
        expect(page.get_by_label("Model", exact=True)).to_have_value(re.compile("asl-words"))
        part(page, "start").click()
        expect(part(page, "text")).to_contain_text(" ".join(word for word, _ in clips))
        expect(part(page, "alternatives").get_by_role("button")).to_have_count(4)


def test_a_doubtful_word_looks_doubtful_and_is_still_plain_text(server, real, words, chromium):
    files = sorted((real.KARSL.with_name("karsl70") / "01" / "test").glob("*/*"))
    file, reading = next((f, reading) for f in files if 0.15 < (reading := words.recognize(f)).confidence < 0.3)
    assert handspan("recognize", file, "--model", "asl-words").stdout.count(f"{reading.text} (not sure: ") == 1
    with browser() as chromium:
        page = open_demo(chromium, f"{server.url}/?model=asl-words")
        expect(page.get_by_label("Model", exact=True)).to_have_value(re.compile("asl-words"))
        result = upload(page, file).locator(".hs-result")
        expect(result.locator(".hs-doubt")).to_have_text(reading.text)
        expect(result).to_have_text(reading.text)
        expect(page.locator(".hs-timeline .hs-doubt")).to_have_text(reading.text)


def test_a_model_published_meanwhile_is_offered_and_shows_arabic(server, clips, karsl_copy, chromium, monkeypatch):
    with browser() as chromium:
        page = open_demo(chromium, server.url, viewport={"width": 390, "height": 800}, color_scheme="dark")
        monkeypatch.setenv("HANDSPAN_HOME", str(server.home))
        publish(run("motion", clips, "all", epochs=4, members=1, validation_share=0).folder, "arabic")
        page.get_by_label("Model", exact=True).click()
        page.get_by_role("option", name="arabic").click()
        text = upload(page, next((karsl_copy / "01" / "test" / "0075").iterdir())).locator(".hs-result")
        expect(text).to_have_text("جهاز تنفسي")
        expect(text).to_have_css("direction", "rtl")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
