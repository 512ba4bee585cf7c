import csv
import json
import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from handspan.datasets.examples import Example, examples_to_json
from handspan.models.catalog import find_model
from handspan.models.references import stored_references
from tests.support import film, serving
from tests.support.accessibility import violations
from tests.support.made import hand
from tests.support.serving import browser, part, upload
from tests.support.signer import away, held, letters, open_signing, perform, signed

PHONE = {"viewport": {"width": 390, "height": 720}, "color_scheme": "dark"}
WORDS = stored_references(find_model("asl-words"))


@pytest.fixture(scope="module")
def running(chromium):
    with browser() as launched:
        yield launched


@pytest.fixture
def visit(server, running):
    errors = []

    def opened(query="", **options):
        page = open_signing(running, f"{server.url}/{query}", reduced_motion="reduce", **options)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield opened
    for context in running.contexts:
        context.close()
    assert errors == []


@pytest.fixture(scope="module")
def start_again(server):
    """In the same place, so that the other tests need not know."""
    with ExitStack() as later:
        yield lambda: later.enter_context(serving.server(server.home, server.port))


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def downloaded(page, button):
    with page.expect_download() as download:
        part(page, button).click()
    return download.value.path()


def assert_on_the_first_screen(page, *names):
    for name in names:
        expect(part(page, name)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_spelled_text_can_be_edited_and_is_never_lost(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"], **PHONE)
    text = part(page, "text")
    part(page, "start").press("Enter")
    perform(page, away(0.2), letters("WALD"))
    expect(text).to_have_text("WALD")
    assert_on_the_first_screen(page, "video", "ring", "text")
    assert violations(page) == []

    # Reaching for Backspace does not end the word, but staying away does.
    perform(page, away())
    for _ in " D":
        part(page, "backspace").click()
    perform(page, away(), letters("K"), away())
    expect(text).to_have_text("WALK")
    for _ in " K":
        part(page, "backspace").click()
    perform(page, away(4.2), letters("BY"))
    expect(text).to_have_text("WAL BY")

    # What is held while the text is out of sight is not written, then or on coming back.
    for elsewhere in ("Practise", "Upload"):
        tab(page, elsewhere)
        if elsewhere == "Practise":
            perform(page, letters("YL"))
        tab(page, "Read")
        perform(page, letters("L"))
    expect(text).to_have_text("WAL BY")
    perform(page, away(), letters("FLOWR"), away())
    expect(text).to_have_text("WAL BY FLOWR")
    page.get_by_role("button", name="Change the last word to FLOWER", exact=True).click()
    expect(text).to_have_text("WAL BY FLOWER")
    part(page, "undo").click()
    other = part(page, "alternatives").get_by_role("button").first
    written = f"WAL BY FLOW{other.inner_text()}"
    other.click()

    part(page, "clear").click()
    expect(text).to_be_empty()
    part(page, "undo").press("Enter")
    part(page, "model").select_option("mlp-batchnorm-one")
    page.goto(page.url.split("?")[0])
    expect(text).to_have_text(written)
    expect(part(page, "model")).to_have_value("mlp-batchnorm-one")
    keep_first_caption = "b => new MutationObserver(() => (b.said ??= b.innerText)).observe(b, { childList: true })"
    part(page, "copy").evaluate(keep_first_caption)  # which it has only for a moment
    part(page, "copy").click()
    page.wait_for_function("document.querySelector('[data-part=copy]').said === 'Copied'", polling=50)
    assert page.evaluate("navigator.clipboard.readText()") == written
    assert downloaded(page, "save-text").read_text() == f"{written}\n"


def test_taught_signs_are_read_shown_and_kept_for_their_teacher_alone(visit, server, tmp_path):
    name = "<i>سلام</i>" + "a" * 60
    teacher = visit("?tab=teach", **PHONE)
    part(teacher, "teach-name").fill(name)
    teacher.keyboard.press("Enter")
    perform(teacher, held(hand("V"), 7.5))
    expect(part(teacher, "teach-hint")).to_contain_text(f"Learned “{name}”. Try it now. It is very close to “V”")
    expect(part(teacher, "text")).to_contain_text(name)
    assert_on_the_first_screen(teacher)
    assert violations(teacher) == []
    file = json.loads(downloaded(teacher, "download").read_bytes())
    assert [example["label"] for example in file["examples"]] == [name] * 5
    teacher.close()

    # A file of both kinds, loaded with no camera.
    file["examples"] += json.loads(examples_to_json([Example("wave", WORDS["fish"][0].landmarks)]))["examples"]
    (tmp_path / "both.json").write_text(json.dumps(file))
    (tmp_path / "other.json").write_text("[]")
    page = visit("?tab=teach")
    part(page, "load").set_input_files(tmp_path / "other.json")
    expect(part(page, "error")).to_contain_text("not a file of taught signs")
    part(page, "load").set_input_files(tmp_path / "both.json")
    expect(part(page, "teach-hint")).to_contain_text("Loaded 2 signs. For 1 of them, choose a model of moving signs.")
    part(page, "save-name").fill("with-mine")
    page.keyboard.press("Enter")
    expect(part(page, "model").locator("option", has_text="with-mine")).to_have_count(1)
    assert name in (server.home / "models" / "with-mine" / "taught.json").read_text("utf-8")
    page.get_by_role("button", name=f"Forget {name}").click()
    part(page, "start").click()
    perform(page, letters("V"), away())
    expect(part(page, "text")).to_have_text("V")
    page.keyboard.press("Control+z")  # which works however long ago the offer was made
    perform(page, away(0.4), letters("V"))
    expect(part(page, "text")).to_have_text(f"V {name}")
    tab(page, "Signs")
    expect(part(page, "gallery").locator("bdi")).to_have_text([name, *"ABCDEFGHIJKLMNOPQRSTUVWXYZ"])
    assert violations(page) == []
    part(page, "model").select_option("asl-words")
    expect(part(page, "gallery").locator("bdi").first).to_have_text("wave")
    expect(part(page, "error")).to_be_hidden()


def test_a_spelling_lesson_outlasts_its_camera_and_brings_back_what_was_missed(visit):
    page = visit("?lesson=by,caf%C3%A9,way", **PHONE)
    target, advice = part(page, "target"), part(page, "advice")
    part(page, "start").click()
    perform(page, letters("L"))
    part(page, "begin").press("Enter")
    expect(part(page, "error")).to_have_text("This model has no sign for “é” in “café”.")
    perform(page, letters("L", 1.5), letters("BY"))  # the L was there before Begin, and is no mistake
    expect(part(page, "score")).to_have_text("1 of 2 at the first try, 1 to go")
    perform(page, away(0.6), letters("V", 1.5))
    expect(advice).to_have_text("That was “V”. Check your ring finger.")
    assert_on_the_first_screen(page, "video", "drawing", "advice", "score")
    assert violations(page) == []

    part(page, "stop").click()
    expect(advice).to_have_text("Paused, since the camera is off.")
    part(page, "resume").click()
    perform(page, away(0.6), letters("WAY"))
    expect(part(page, "score")).to_contain_text("Once more")
    page.evaluate("signer.socket.close()")
    expect(advice).to_contain_text("Waiting for the server")
    perform(page, away(0.6), letters("WAY"))
    expect(target).to_have_text("Done!")
    expect(part(page, "score")).to_have_text("1 of 2 at the first try")
    tab(page, "Read")
    expect(part(page, "text")).to_be_empty()

    tab(page, "Quiz")
    expect(part(page, "quiz-figure")).to_have_attribute("data-frames", re.compile(r"\d\d"))
    part(page, "answer").fill("wry")
    page.keyboard.press("Enter")
    expect(part(page, "verdict")).to_have_text("It was not “wry”. Watch it again.")
    part(page, "reveal").click()
    first = re.search("“(.*)”", part(page, "verdict").inner_text())[1]
    page.keyboard.press("Enter")
    page.keyboard.type(({"by", "way"} - {first}).pop().upper() + "\n")
    expect(part(page, "quiz-score")).to_have_text("1 of 2 at the first try")
    assert violations(page) == []

    tab(page, "Practise")
    page.reload()
    part(page, "begin").click()
    expect(target).to_have_text("W")
    with downloaded(page, "progress-download").open(encoding="utf-8-sig") as file:
        rows = [(row["word"], row["skill"], row["right at first try"]) for row in csv.DictReader(file)]
    assert rows[:3] == [("by", "signing", "1"), ("way", "signing", "0"), (first, "reading", "0")]


def test_words_are_looked_up_browsed_read_and_practised(visit):
    page = visit()
    tab(page, "Look up")
    matches = part(page, "matches").locator("bdi")
    part(page, "start").click()
    perform(page, signed(WORDS["book"][0]))
    expect(matches).to_have_count(10)
    expect(part(page, "matches").locator("li").first).to_contain_text("book")
    expect(part(page, "replay")).to_be_visible()
    assert violations(page) == []
    part(page, "look-up-word").fill("mothr")
    expect(matches.first).to_have_text("mother")
    page.keyboard.press("Enter")
    expect(part(page, "viewer-note")).to_contain_text(re.compile(r"The average of \d+ recordings"))
    part(page, "moment").fill("0.5")
    # Of a sign made with the right hand, the orange thumb is on the viewer's left until it is mirrored.
    thumb_is = """side => { const canvas = document.querySelector("[data-part=viewer-figure]"), { width } = canvas;
        const { data } = canvas.getContext("2d").getImageData(0, 0, width, width); let sum = 0;
        for (let at = 0; at < data.length; at += 4)
            if (data[at] - data[at + 2] > 140) sum += (at / 4) % width - width / 2;
        return Math.sign(sum) === side; }"""
    page.wait_for_function(thumb_is, arg=-1)
    part(page, "viewer").get_by_role("button", name="Mirror").click()
    page.wait_for_function(thumb_is, arg=1)
    assert violations(page) == []
    page.keyboard.press("Escape")

    page.get_by_role("tab", name="Look up").press("End")
    page.keyboard.press("Enter")
    expect(part(page, "model")).to_have_value("asl-letters")
    part(page, "model").select_option("asl-words")
    expect(part(page, "page-count")).to_have_text("of 10")
    part(page, "next").click()
    expect(part(page, "gallery").locator("bdi")).to_have_text(sorted(WORDS)[10:20])
    assert violations(page) == []
    page.close()

    page = visit("?model=asl-words&vocabulary=book,mother,fish,school")
    expect(part(page, "how")).to_contain_text("shoulders")
    part(page, "start").click()
    perform(page, signed(WORDS["mother"][0]), signed(WORDS["book"][0]))
    expect(part(page, "text")).to_have_text("mother book")
    expect(part(page, "alternatives").get_by_role("button")).to_have_count(3)
    tab(page, "Practise")
    part(page, "word").fill("mother, abook")
    page.keyboard.press("Enter")
    expect(part(page, "error")).to_have_text("This model has no sign for “abook”.")
    perform(page, signed(WORDS["mother"][0], shift=(0, 0.9)))
    expect(part(page, "advice")).to_contain_text("Check the place: make it higher.")
    expect(part(page, "attempt")).to_be_visible()
    assert violations(page) == []
    perform(page, signed(WORDS["mother"][0]))
    expect(part(page, "attempt")).to_be_hidden()
    perform(page, signed(WORDS["mother"][0]))
    expect(part(page, "target")).to_have_text("Done!")


def test_it_says_what_is_wrong_with_a_camera_a_link_or_a_file(visit, server, tmp_path):
    (tmp_path / "<b>notes.txt").write_text("hello")
    page = visit("?model=<b>nothing", camera="")
    expect(part(page, "error")).to_contain_text("no model called “<b>nothing”")
    part(page, "start").click()
    expect(part(page, "cover-text")).to_contain_text("No camera was found")
    page.evaluate("void (navigator.mediaDevices.getUserMedia = () => Promise.reject({name: 'NotAllowedError'}))")
    part(page, "start").click()
    expect(part(page, "cover-text")).to_contain_text("camera is blocked")
    result = upload(page, tmp_path / "<b>notes.txt")
    expect(result).to_contain_text("not a picture or a video")
    expect(result.get_by_role("heading")).to_have_text("<b>notes.txt")
    assert violations(page) == []
    assert server.uploads == []

    # Six seconds on a clock of its own: the camera's rate, every how many frames are read, and what each costs.
    notice_for = """async ([fps, every, server_ms, trip]) => {
        const pacing = new (await import("/handspan/static/pacing.js")).Pacing(0);
        for (let frame = 0, now = 0; now < 6000; now = (1000 * ++frame) / fps) {
            pacing.offered(now);
            if (frame % every) continue;
            pacing.sent(now);
            pacing.answered({ type: "frame", server_ms }, now + server_ms + trip);
        }
        return pacing.notice.split(":")[0];
    }"""
    cases = ([30, 1, 5, 5], [10, 1, 5, 5], [30, 3, 90, 5], [30, 3, 5, 300])
    assert [page.evaluate(notice_for, case) for case in cases] == ["", "Slow camera", "Busy server", "Slow connection"]


def test_real_video_is_read_live_across_a_restart_and_from_files(real, visit, server, start_again):
    page = visit(camera=film.CAMERA, **PHONE)
    part(page, "start").click()
    film.play(page.evaluate, film.david())
    expect(part(page, "text")).to_have_text("DAVID")
    assert "Traceback" not in server.log
    server.process.kill()
    expect(part(page, "status")).to_contain_text("Reconnecting")
    start_again()
    # In a dim room, all of which is lost if the video's black is taken for the wrong level.
    dim = film.opening_of("dim.mp4", 3)
    film.play(page.evaluate, film.reel(dim))
    expect(part(page, "text")).to_have_text(re.compile("^DAVID ."))

    part(page, "stop").click()
    part(page, "start").click()
    film.play(page.evaluate, film.reel([dim[0] // 4] * 10))
    expect(part(page, "status")).to_have_text("It is too dark to see a hand. Add light in front of you.")
    part(page, "stop").click()

    result = upload(page, real.photos("rahman", "W")[0])
    expect(result.locator(".hs-result")).to_have_text("W")
    expect(result.locator(".hs-photo svg path")).to_have_count(6)
    expect(upload(page, real.VIDEOS / "david.mp4").locator(".hs-timeline bdi")).to_have_text(list("DAVID"))
    assert violations(page) == []
    with page.expect_download() as download:
        page.get_by_text("Download SRT").click()
    assert download.value.path().read_text().endswith("\nDAVID\n")
    tab(page, "Look up")
    word, video = real.clips_of_signer("11", 6)[1]
    part(page, "look-up-file").set_input_files(video)
    expect(part(page, "matches")).to_contain_text(word)
    assert violations(page) == []
    assert server.uploads == []
