"""A teacher and three students with phones, by keyboard alone."""

import json
import re
from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
from playwright.sync_api import Browser, Page, expect

from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.media import read_picture, read_video
from handspan.models.config import read_config
from tests.support import film, recordings, serving
from tests.support.accessibility import reach, violations
from tests.support.serving import open_page, part, settle

SIGNS = {"two": "V", "زاوية": "L"}
STUDENTS = {"Annika": "rahman", "Bożena": "cortic", "Chidi": "lee"}
PHONE = {"viewport": {"width": 390, "height": 720}, "is_mobile": True, "has_touch": True}


@dataclass
class Room:
    chromium: Browser
    server: serving.Server
    owner: Page
    link: str = ""
    phones: dict[str, Page] = field(default_factory=dict)

    def open(self, url, **context):
        """With a camera that shows what `film.add` is given."""
        return open_page(self.chromium, url, film.CAMERA, **context)


def framed(pixels, sway=0):
    scale = 480 / len(pixels)
    move = np.array([[scale, 0, 320 - scale * pixels.shape[1] / 2 + sway], [0, scale, 0]])
    return cv2.warpAffine(pixels, move, (640, 480), borderMode=cv2.BORDER_REPLICATE)


def held_up(photo, seconds):
    """It sways a little."""
    return film.reel(framed(photo, 8 * np.sin(np.pi * tick / 5)) for tick in range(10)) * seconds


def letter_by(source, letter, seconds=3):
    return held_up(read_picture(recordings.photos(source, letter)[1]), seconds)


def signed(clip):
    """Four and a half seconds, in which the signer waits, signs, and waits again."""
    times, pictures = zip(*read_video(clip), strict=True)
    shown = np.searchsorted(times, np.arange(-0.4, 4.1, 1 / film.FPS)).clip(max=len(times) - 1)
    return film.reel(framed(pictures[index]) for index in shown)


def show(page, pictures):
    page.evaluate("pictures => film.add(pictures)", pictures)


def press(page, name, role="button"):
    reach(page.get_by_role(role, name=name, exact=True)).press("Enter")


def join(page, name):
    reach(page.get_by_label("Your name or an alias")).type(name)
    reach(page.get_by_label("I agree to this")).press("Space")
    press(page, "Start")


def record(page, pictures, button="Record"):
    page.evaluate("film.queue.length = 0")
    press(page, button)
    film.play(page.evaluate, pictures[:2])
    expect(part(page, "count")).to_have_text("3")
    page.evaluate("film.time += 2.6")  # most of the countdown
    show(page, pictures)
    expect(part(page, "replay")).to_be_visible()


def keep(page):
    expect(part(page, "advice")).to_have_text("This is what would be kept. Is it right?")
    press(page, "Keep")


def make_link(owner, name, signs, are_still):
    reach(owner.get_by_role("textbox", name="Name of the class")).type(name)
    reach(owner.get_by_role("textbox", name="Signs, one to a line")).type("\n".join(signs))
    if are_still:
        reach(owner.get_by_role("radio", name="Moving signs")).press("ArrowUp")
    reach(owner.get_by_label("Takes of each sign")).press("ArrowDown")
    assert not (found := violations(owner)), found
    link = owner.get_by_role("link", name="/collect/")
    earlier = link.all_inner_texts()
    press(owner, "Make the link")
    expect(link).not_to_have_text(earlier[0] if earlier else "")
    expect(owner.get_by_alt_text("QR code of the link")).to_be_visible()
    return link.inner_text()


def train(owner, takes):
    """Returns the lesson's link."""
    press(owner, re.compile(f"Train on {takes} takes and publish"))
    # Training gives way to all else, so beside other tests it may get a tenth of a core.
    expect(owner.get_by_text(re.compile(r"read \d+% correctly"))).to_be_visible(timeout=10_000 * serving.PATIENCE)
    settle(owner)
    return owner.get_by_role("link", name="lesson=").inner_text()


def finish_lesson(room, link, pictures):
    learner = room.open(link, **PHONE)
    learner.wait_for_selector(".hs-live[data-ready]")
    show(learner, pictures * 3)  # what is missed comes back
    reach(part(learner, "begin")).press("Enter")
    expect(part(learner, "target")).to_have_text("Done!")
    expect(part(learner, "score")).to_contain_text("of 2 at the first try")
    learner.close()


@pytest.fixture(scope="module")
def room(real, chromium, tmp_path_factory):
    """A class with one example, on a server that is locked as a public one is."""
    with (
        serving.server(tmp_path_factory.mktemp("class"), SPACE_ID="teacher/class", HANDSPAN_TOKEN="chalk") as server,
        serving.browser() as browser,
    ):
        room = Room(browser, server, owner := open_page(browser, f"{server.url}/dashboard/class"))
        reach(owner.get_by_label("Owner's token", exact=True)).type("chalk\n")
        room.link = make_link(owner, "Year 4", SIGNS, are_still=True)

        teacher = room.open(server.url + owner.get_by_role("link", name="Record the examples").get_attribute("href"))
        join(teacher, "Teacher")
        record(teacher, held_up(next(pixels for time, pixels in read_video(real.VIDEOS / "held-v.mp4") if time > 3), 3))
        keep(teacher)
        expect(part(teacher, "sign")).to_have_text("زاوية")
        teacher.close()
        yield room
    assert "Traceback" not in server.log, server.log


@pytest.fixture(scope="module")
def recorded(room):
    for name, source in STUDENTS.items():
        page = room.phones[name] = room.open(room.link, **PHONE, color_scheme="dark" if name == "Chidi" else "light")
        for sign, letter in SIGNS.items():
            page.reload()  # they stop, and come back
            if sign == "two":
                expect(page.get_by_text("No picture or sound is kept")).to_be_visible()
                assert name != "Annika" or violations(page) == []
                join(page, name)
                expect(part(page, "example")).to_be_visible()
            expect(part(page, "sign")).to_have_text(sign)
            record(page, letter_by(source, letter))
            if (name, sign) == ("Annika", "two"):
                assert not (found := violations(page)), found
                expect(page.get_by_role("button", name="Again")).to_be_in_viewport(ratio=1)
                record(page, letter_by(source, letter), "Again")
            keep(page)
            expect(part(page, "summary")).to_contain_text(f"{[*SIGNS].index(sign) + 1} of 2 takes")
        expect(part(page, "thanks")).to_be_focused()
        assert not any(other in page.content() for other in STUDENTS if other != name)
    return room


def test_a_class_goes_from_a_list_of_signs_to_a_model_and_a_finished_lesson(recorded):
    room, owner = recorded, recorded.owner
    press(owner, "Refresh")
    for name in STUDENTS:
        expect(owner.get_by_role("row", name=f"{name} 2 of 2 2 0")).to_be_visible()
    lesson = train(owner, 7)
    expect(owner.get_by_text("people that it was not trained on")).to_be_visible()
    assert not (found := violations(owner)), found
    finish_lesson(room, lesson, [picture for letter in SIGNS.values() for picture in letter_by("rahman", letter, 2)])
    assert not [file for file in room.server.home.rglob("*") if file.suffix in (".jpg", ".png", ".mp4", ".webm")]


def test_a_contributor_withdraws_and_nothing_of_theirs_remains(recorded, tmp_path):
    room, page = recorded, recorded.phones["Chidi"]
    folder = room.server.home / "datasets" / "Year 4"
    before = open_dataset(folder)
    theirs = [sample for sample in before.samples if sample.signer == "Chidi"]
    traces = [b"Chidi", theirs[0].take.split(".")[0].encode(), *(before.landmarks(s).points.tobytes() for s in theirs)]

    # Where the disk does not last, they also have their takes as a file, which the owner can import elsewhere.
    with page.expect_download() as download:
        press(page, "Download my takes")
    download.value.save_as(tmp_path / "takes.json")
    import_sources([tmp_path / "takes.json"], "rescued")
    rescued = open_dataset("rescued").samples
    assert {(s.label, s.signer) for s in rescued} == {(sign, "Chidi") for sign in SIGNS}
    assert len({sample.take for sample in rescued}) == 2
    assert {sample.key for sample in rescued} == {sample.key for sample in theirs}

    press(room.owner, "Close the link")
    expect(room.owner.get_by_text("The link is closed.")).to_be_visible()
    page.reload()
    expect(part(page, "thanks")).to_have_text("This link is closed")
    reach(page.get_by_text("Stop, come back or withdraw")).press("Enter")
    press(page, "Withdraw my takes")
    assert not (found := violations(page)), found
    press(page, "Erase them")
    expect(part(page, "thanks")).to_have_text("You have withdrawn")
    expect(page.get_by_role("button", name="Download my takes")).to_be_hidden()

    contents = [file.read_bytes() for file in room.server.home.rglob("*") if file.is_file()]
    assert [trace for trace in traces if any(trace in content for content in contents)] == []
    assert "Chidi" not in json.dumps(page.context.storage_state())
    assert open_dataset(folder).samples == [sample for sample in before.samples if sample not in theirs]
    press(room.owner, "Refresh")
    expect(room.owner.get_by_text("People: 3.")).to_be_visible()
    expect(room.owner.get_by_text("Chidi")).to_have_count(0)


def test_a_class_of_moving_signs_is_trained_from_the_dictionary(room):
    clips = {signer: dict(recordings.clips_of_signer(signer)) for signer in ("4", "10", "11")}
    words = ["bed", "help"]
    press(room.owner, "New class")
    link = make_link(room.owner, "Year 5", words, are_still=False)
    for signer, own in clips.items():
        page = room.open(link, **PHONE)
        join(page, f"Student {signer}")
        for word in words:
            expect(part(page, "sign")).to_have_text(word)
            record(page, signed(own[word]))
            keep(page)
            expect(part(page, "summary")).to_contain_text(f"{words.index(word) + 1} of 2 takes")
        page.close()
    press(room.owner, "Refresh")
    train(room.owner, "[456]")  # real signers differ, and so a take may be flagged
    published = read_config(room.server.home / "models" / "Year 5")
    assert (published.labels, published.recipe.init, published.terms) == (words, "asl-dictionary", "non-commercial")
