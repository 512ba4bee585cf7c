"""Waiting times as users meet them: through the library, the command line, the demo and the dashboard."""

import json
import shutil
import statistics
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image

from benchmarks.common import report, stopwatch, workspace_at
from handspan import Recognizer
from tests.support import recordings, serving
from tests.support.made import handspan, run


def _median_seconds(action, repeats=3):
    times = []
    for _ in range(repeats):
        with stopwatch() as seconds:
            action()
        times += seconds
    return statistics.median(times)


def start_up():
    photo = recordings.photos("rahman", "A")[0]
    with tempfile.TemporaryDirectory() as home, stopwatch() as seconds, serving.server(Path(home)) as server:
        assert server.request("/")[0] == 200
        server.process.kill()
    report(
        "start-up, seconds",
        help=_median_seconds(lambda: handspan("--help")),
        photo=_median_seconds(lambda: handspan("recognize", photo)),
        page=seconds[0],
    )


def files():
    with (
        tempfile.TemporaryDirectory() as folder,
        serving.server(Path(folder, "home")) as server,
        serving.browser() as chromium,
    ):
        photo = recordings.photos("rahman", "A")[0]
        Image.open(photo).resize((4032, 3024)).save(Path(folder, "phone.jpg"))
        clip = recordings.clips_of_signer("11", 1)[0][1]
        cases = [("asl-letters", file) for file in (photo, Path(folder, "phone.jpg"), recordings.VIDEOS / "david.mp4")]
        for model, file in [
            *cases,
            ("asl-words", clip),
            ("asl-words", recordings.FORMATS / "lsa64" / "030_001_001.mp4"),
        ]:
            reader, page = Recognizer(model), serving.open_demo(chromium, f"{server.url}/?model={model}")
            page.wait_for_timeout(1000)
            with stopwatch() as demo:
                serving.upload(page, file).locator(".hs-card").wait_for()
            page.close()
            library = _median_seconds(partial(reader.recognize, file))
            report(
                f"{file.name}, seconds",
                library=library,
                command=_median_seconds(partial(handspan, "recognize", file, "--model", model), 1),
                demo=demo[0],
            )


def _fill_with_runs(home, count):
    """Copies of one real 300-epoch run, as a study of ten variants."""
    from handspan.datasets import open_dataset

    with workspace_at(home):
        original = run("mlp-base", open_dataset()).folder
    config, names = json.loads((original / "config.json").read_text()), []
    for index in range(count):
        names.append(f"copy-{index}")
        copy = shutil.copytree(original, original.with_name(names[-1]), ignore=shutil.ignore_patterns("*.safetensors"))
        config["recipe"]["name"], config["fold"], config["seed"] = f"variant-{index % 10}", index // 10 % 5, index // 50
        (copy / "config.json").write_text(json.dumps(config))
    (home / "studies" / "large").mkdir(parents=True)
    study = {"format": 1, "title": "large", "dataset": "asl-photos", "claims": [], "runs": names}
    (home / "studies" / "large" / "study.json").write_text(json.dumps(study))


def dashboard():
    """Until the server has sent the whole page. The first figure includes loading Streamlit in the browser."""

    def answered(action):
        page.evaluate(
            "window.done = new Promise(resolve => { let ran; const app = document.querySelector('[data-testid=stApp]');"
            "new MutationObserver(() => app.dataset.testScriptState === 'running' ? ran = true : ran && resolve())"
            ".observe(app, {attributes: true}) }); 0"
        )
        with stopwatch() as seconds:
            action()
            page.evaluate("done")
        page.wait_for_timeout(1000)
        return seconds[0]

    with tempfile.TemporaryDirectory() as folder:
        _fill_with_runs(Path(folder), 2000)
        with serving.server(Path(folder)) as server, serving.browser() as chromium:
            page = serving.open_page(chromium, "about:blank")
            page.wait_for_timeout(3000)  # as long as it takes to open a browser after starting the server
            for visit in ("first", "later"):
                with stopwatch() as seconds:
                    page.goto(f"{server.url}/dashboard/")
                    page.get_by_role("heading", name="Methods").wait_for()
                page.wait_for_timeout(1500)
                pages = {
                    name: answered(page.get_by_role("link", name=name).click)
                    for name in ("Train", "Inspect", "Data", "Compare")
                }
                report(
                    f"dashboard with 2,000 runs, {visit} visit, seconds",
                    load=seconds[0],
                    **pages,
                    control=answered(page.get_by_text("Curves", exact=True).last.click),
                )
