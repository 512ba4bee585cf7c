import os
import re
import zipfile
from unittest import mock

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from handspan.datasets import dataset_names, open_dataset
from handspan.datasets.edits import delete
from handspan.media import read_picture
from handspan.models.config import read_config
from handspan.networks import preset, varied
from handspan.processes import owner_lock
from handspan.sharing.archives import unpack
from handspan.studies.comparisons import Comparison
from handspan.studies.definitions import Definition, Plan
from handspan.studies.planning import create_study
from handspan.studies.records import list_studies, read_study
from handspan.studies.running import cancel_study
from handspan.training.trainer import execute_run
from tests.support import serving
from tests.support.made import PATHS, hand, make_dataset, moving_sign, run, small_dataset
from tests.support.serving import browser, open_demo, open_page, part, settle


@pytest.fixture(scope="module", autouse=True)
def one_worker():
    """For the server's studies, since each worker takes longer to start than these take to train."""
    with mock.patch.dict(os.environ, LOKY_MAX_CPU_COUNT="1"):
        yield


@pytest.fixture(autouse=True)
def in_the_servers_workspace(server, home, monkeypatch):
    monkeypatch.setenv("HANDSPAN_HOME", str(server.home))


def dashboard(chromium, server, path=""):
    page = open_page(chromium, f"{server.url}/dashboard/{path}", viewport={"width": 1280, "height": 1600})
    page.wait_for_selector("h1")
    settle(page)
    return page


def fill(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Tab")
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("radio", name=name, exact=True)).click()
    settle(page)


def pick(page, label, option):
    box = page.get_by_role("combobox", name=re.compile(f"{label}$"))

    def is_chosen():
        box.click()
        box.fill(option)  # a long list draws only the options in view
        try:
            page.get_by_role("option", name=option, exact=True).click(timeout=4000)
        except PlaywrightTimeout:  # the list closes if the page is still scrolling
            box.blur()
            return False
        return True

    serving.wait_until(is_chosen, serving.PATIENCE)
    settle(page)


def slide(page, label, key):
    page.get_by_role("slider", name=label).press(key)
    page.wait_for_timeout(300)  # it waits for more keys before it tells the server
    settle(page)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def test_the_first_screen_says_which_regulariser_matters_and_exports_it(server, chromium):
    with browser() as chromium:
        page = open_demo(chromium, server.url)
        page.get_by_role("link", name="Dashboard").click()
        expect(page.locator("p", has_text="Worse than adam-base")).to_contain_text("adam-l1-all")
        expect(page.locator(".js-plotly-plot").first.locator(".point").first).to_be_in_viewport()
        expect(page.get_by_role("row", name=re.compile("holds.*adam-l1-all collapses"))).to_be_visible()
        figure, table = (page.locator(f".st-key-{key}-signer") for key in ("figure-differences", "table-signers"))
        assert downloaded(page, figure.get_by_role("button", name="PDF")).read_bytes().startswith(b"%PDF")
        assert "& rahman &" in downloaded(page, table.get_by_role("button", name="LaTeX")).read_text("utf-8")
        runs = downloaded(page, page.get_by_role("button", name="Download every run as CSV"))
        assert runs.read_text("utf-8-sig").count("unseen signers") == 9 * 11

        press(page, "Curves")
        page.get_by_role("button", name="adam-l1-all", exact=True).click()
        settle(page)
        page.get_by_role("radiogroup", name="Figure").get_by_text("Loss").click()
        curves = page.locator(".st-key-curves-loss")
        expect(curves).to_contain_text("adam-base")
        expect(curves).not_to_contain_text("adam-l1-all")

        page.get_by_role("link", name="Inspect").click()
        expect(page.get_by_text("The dataset is not here")).to_be_visible()
        settle(page)
        page.get_by_role("link", name="Open the demo").click()
        expect(part(page, "start")).to_be_visible()


def test_a_sweep_from_the_form_survives_a_reload_and_its_winner_is_trained_for_the_demo(server, chromium):
    small_dataset("three")
    with browser() as chromium:
        page = dashboard(chromium, server, "train?dataset=three&variant=mlp-l1-all")
        for label, value in (("Folds", "1"), ("Seeds", "2"), ("Epochs", "12")):
            fill(page, label, value)
        page.get_by_text("Make a variant or a sweep of your own").click()
        pick(page, "Start from", "mlp-l2-first")
        page.get_by_label("Name", exact=True).fill("*mine*")
        rate = page.get_by_test_id("stNumberInput").filter(has_text="Learning rate")
        rate.get_by_test_id("stNumberInputStepDown").click()
        expect(page.get_by_label("Learning rate")).to_have_value("0.0009")
        pick(page, "Swept setting 1", "widths")
        page.get_by_label("Values of setting 1").fill("[1], [256, 256]")
        press(page, "Add this variant")
        expect(page.get_by_text(re.compile(r"6 runs, about \d+"))).to_be_visible()
        page.reload()
        expect(page.get_by_text(re.compile(r"6 runs, about \d+"))).to_be_visible()
        page.get_by_role("button", name="Start", exact=True).click()
        expect(page.get_by_text("6 of 6 runs finished")).to_be_visible(timeout=180_000)
        expect(page.get_by_text("6 runs, all finished already")).to_be_visible()
        page.get_by_label("Name in the demo").fill("winner")
        press(page, "Use in the demo")
        expect(page.get_by_role("link", name="Try it")).to_be_visible(timeout=180_000)
        config = read_config(server.home / "models" / "winner")
        best = Comparison(next(study for study in list_studies()[0] if study.sweeps), "signer").rows[0]["name"]
        assert (config.recipe.name, config.split) == (best, "all")
        assert zipfile.is_zipfile(downloaded(page, page.get_by_role("button", name="Download this model")))

        page.get_by_role("link", name="Compare").click()
        expect(page.get_by_role("row", name=re.compile(r"\*mine\* widths=1 is more accurate than"))).to_be_visible()
        expect(page.locator(".st-key-sweep1-widths-signer .point")).to_have_count(2)
        packed = downloaded(page, page.get_by_role("button", name="Pack this study"))
        page.goto(f"{server.url}/dashboard/?study={unpack(packed).name}")
        expect(page.get_by_role("button", name="Train it again here")).to_be_visible()


def test_stopped_studies_can_be_resumed_and_any_runs_compared(server, chromium):
    data = small_dataset("stopped", signers=["lee"], count=10)
    plan = Plan(data="stopped", folds=1, seeds=1, epochs=1)
    cancelled = create_study(Definition("halted", [preset("mlp-base"), preset("mlp-l2-first")], plan=plan))
    first = run("mlp-base", data, epochs=1)
    cancel_study(cancelled)
    wild = varied(preset("mlp-l2-first"), name="wild", optimizer="sgd", learning_rate=1e20, batch_size=2)
    execute_run(read_study(create_study(Definition("later", [wild], plan=plan))).runs[0].folder)
    with browser() as chromium:
        page = dashboard(chromium, server, "train?dataset=gone")
        expect(page.get_by_text("There is no dataset called gone")).to_be_visible()
        expect(page.get_by_text("A run that diverged would do so again")).to_be_visible()
        expect(page.get_by_text("cancelled, 1 of 2 runs finished")).to_be_visible()
        with owner_lock(read_study(cancelled).runs[1].folder):  # the study cannot end meanwhile
            press(page, "Resume")  # the only one
            expect(page.get_by_role("button", name="Cancel")).to_be_visible()
            page.reload()
            expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        expect(page.get_by_text("2 of 2 runs finished")).to_be_visible(timeout=180_000)

        other = run("mlp-base", data, epochs=2)
        results = page.get_by_role("link", name="See its results")
        expect(results).to_have_attribute("href", f"/dashboard/?study={cancelled.name}")
        page.goto(f"{server.url}/dashboard/?study=chosen&run={first.name}&run={other.name}")
        expect(page.get_by_role("row", name=re.compile(r"mlp-base \(2 epochs\) is more accurate"))).to_be_visible()
        expect(page.get_by_role("heading", name="Tested on same person (random split)")).to_be_visible()
        assert not re.search("new signer|unseen", page.inner_text("body"), re.IGNORECASE)
        page.goto(f"{server.url}/dashboard/inspect?run=gone")
        expect(page.get_by_text("There is no run called gone")).to_be_visible()
        expect(page.get_by_role("heading", name="Confusion")).to_have_count(0)


def test_two_signs_are_recorded_trained_and_recognised_by_the_demo(server, real, chromium, tmp_path):
    cameras = {}
    for label, letter in (("پنجه", "W"), ("corner", "L")):
        photos = [(index / 10, read_picture(file)) for index, file in enumerate(real.photos("rahman", letter))]
        cameras[label] = real.as_camera(tmp_path / f"{letter}.mjpeg", photos)
        with browser(cameras[label]) as chromium:
            page = dashboard(chromium, server, "data")
            press(page, "Record")
            fill(page, "Sign", label)
            slide(page, "Countdown", "Home")
            page.frame_locator("iframe").get_by_role("button", name="Start").click()
            expect(page.get_by_text("The camera is live.")).to_be_visible()
            page.get_by_role("button", name="Record a take").click()
            expect(page.get_by_text(re.compile(f"Saved \\d+ of {label}"))).to_be_visible()
            if label == "corner":
                expect(page.locator("p", has_text="So far").locator("bdi")).to_have_text(["corner", "پنجه"])
                for slider in ("Countdown", "Length of a take"):  # so that it is still under way when it is stopped
                    slide(page, slider, "End")
                page.get_by_role("button", name="Record a take").click()
                expect(page.get_by_text("Get ready")).to_be_visible()
                page.frame_locator("iframe").get_by_role("button", name="Stop").click()
                stopped = page.get_by_text("The camera stopped during the take of corner")
                expect(stopped).to_be_visible()
                assert stopped.bounding_box()["y"] < 500
    recorded = open_dataset("my-signs")
    assert (
        len({sample.take for sample in recorded.samples}),
        {file.suffix for file in recorded.folder.iterdir()} - {".lock"},
    ) == (2, {".json", ".jsonl", ".f32"})
    with browser(cameras["پنجه"]) as chromium:
        page = dashboard(chromium, server, "train?dataset=my-signs")
        expect(page.get_by_text("Record a second take of each")).to_be_visible()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_label("Name in the demo")).to_have_value("my-signs-handshape")
        press(page, "Use in the demo")
        page.get_by_role("link", name="Try it").click()
        expect(page.get_by_label("Model", exact=True)).to_have_value(re.compile("my-signs-handshape"))
        part(page, "start").click()
        expect(part(page, "text")).to_contain_text("پنجه")


def test_without_webrtc_the_page_says_why_and_still_captures(server, real, david_camera):
    with browser(david_camera) as chromium:
        page = dashboard(chromium, server, "data")
        # As behind a firewall: the browser gathers no address of its own to connect from.
        page.context.add_init_script(
            "const Real = RTCPeerConnection; RTCPeerConnection = class extends Real {"
            "constructor(c) { super({...c, iceTransportPolicy: 'relay'}) } }"
        )
        press(page, "Record")
        fill(page, "Dataset to make or add to", "fallback")
        fill(page, "Sign", "V")
        page.frame_locator("iframe").get_by_role("button", name="Start").click()
        expect(page.get_by_text("No video is arriving")).to_be_visible()
        page.get_by_text("Capture without WebRTC", exact=True).click()
        page.locator("input[type=file]").set_input_files(real.VIDEOS / "held-v.mp4")
        page.get_by_role("button", name="Save the video as V").dblclick()
        expect(page.get_by_text(re.compile(r"Saved \d\d of V"))).to_be_visible()
        press(page, "Browse")
        press(page, "Record")
        expect(page.get_by_label("Dataset to make or add to")).to_have_value("fallback")
        expect(page.get_by_label("Sign", exact=True)).to_have_value("V")
        fill(page, "Sign", "سلام")
        expect(page.get_by_role("button", name="Save the video")).to_have_count(0)
        page.locator("input[type=file]").set_input_files(real.VIDEOS / "held-v.mp4")
        press(page, "Save the video as سلام")
        expect(page.get_by_text("This is saved already, as V")).to_be_visible()
    assert len({(sample.label, sample.take) for sample in open_dataset("fallback").samples}) == 1


def test_browse_corrects_undoes_and_erases_only_what_was_chosen(server, chromium):
    small_dataset("edited"), small_dataset("bystander", count=1)
    with browser() as chromium:
        page = dashboard(chromium, server, "data?dataset=edited")

        def tick(index, selected=1):
            expect(page.get_by_text(f"{selected - 1} selected.")).to_be_visible()
            page.get_by_test_id("stCheckbox").nth(index).locator("p").click()
            expect(page.get_by_text(f"{selected} selected.")).to_be_visible()
            settle(page)

        tick(0)
        fill(page, "Page, of 4", "2")
        expect(page.get_by_role("checkbox").first).not_to_be_checked()
        tick(0, selected=2)
        fill(page, "Page, of 4", "1")
        expect(page.get_by_role("checkbox").first).to_be_checked()
        fill(page, "New label", "[x](y)")
        press(page, "Relabel 2")
        expect(page.get_by_test_id("stCheckbox").first).to_have_text("[x](y)")
        tick(1)
        fill(page, "New signer", "Zoë")
        press(page, "Change the signer of 1")
        tick(2)
        press(page, "Delete 1")
        expect(page.get_by_text("Deleted 1.")).to_be_visible()

        # A slow double click, whose second half meets the next edit's button.
        page.get_by_role("button", name="Undo deleting 1").click()
        page.get_by_role("button", name="Undo changing the signer of 1").dispatch_event("click", {"detail": 2})
        press(page, "Redo deleting 1")
        expect(page.get_by_role("button", name="Undo deleting 1")).to_be_visible()
        edited = open_dataset("edited")
        assert (len(edited), edited.label_counts["[x](y)"], edited.by_id[1].signer) == (71, 2, "Zoë")
        delete(edited, [70, 71])  # as another tab would
        press(page, "Undo deleting 1")
        expect(page.get_by_text("nothing was undone")).to_be_visible()
        assert len(open_dataset("edited")) == 69

        page.get_by_text("Rename, erase or delete").click()
        pick(page, "Signer to erase", "cortic")
        press(page, "Erase this signer")
        press(page, "Yes, for good")
        expect(page.get_by_text("Erased 24 samples for good.")).to_be_visible()
        assert b"cortic" not in (edited.folder / "samples.jsonl").read_bytes()
        fill(page, "New name", "tidy")
        press(page, "Rename the dataset")
        expect(page).to_have_url(re.compile("dataset=tidy"))

        page.set_viewport_size({"width": 390, "height": 720})
        press(page, "Select all 45 that match the filters")
        expect(page.get_by_role("button", name="Delete 45")).to_be_enabled()
        assert page.get_by_test_id("stMainBlockContainer").bounding_box()["height"] < 3200
        pick(page, "Dataset", "bystander")
        expect(page.get_by_role("button", name="Delete 0")).to_be_disabled()
        press(page, "Delete the dataset")
        press(page, "Yes, for good")
        expect(page.get_by_text("Deleted the dataset bystander.")).to_be_visible()
    assert {"tidy", "edited", "bystander"} & set(dataset_names()) == {"tidy"}


def test_inspect_shows_attention_and_damage_stops_no_page(server, chromium):
    signs = zip(("جهاز تنفسي", "down"), "AB", PATHS.values(), strict=False)
    rows = [(label, signer, moving_sign(hand(x), path)) for label, x, path in signs for signer in ("ann", "bo")]
    attending = run("bilstm", make_dataset("attended", rows), epochs=1, depth=1)
    (run("mlp-base", small_dataset("spoilt"), epochs=1).folder / "config.json").write_text("{")
    make_dataset("lonely", [("A", "me", hand("A"))])
    with browser() as chromium:
        page = dashboard(chromium, server, f"inspect?run={attending.name}")
        expect(page.get_by_text("Seconds into the sign")).to_be_visible()
        expect(page.locator(".js-plotly-plot").first).to_contain_text("جهاز تنفسي")
        expect(
            dashboard(chromium, server, "train?dataset=lonely").get_by_text("at least two different signs")
        ).to_be_visible()
        expect(dashboard(chromium, server).get_by_role("heading", name="Leaderboard")).to_be_visible()
