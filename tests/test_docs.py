"""The docs' examples, run as a reader would run them: page by page, in a folder with the files that they name.

`make test` leaves these out; `make test-docs` and CI run them.
"""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer

from handspan.datasets.examples import Example, examples_to_json
from handspan.landmarks import Landmarks
from handspan_apps import cli
from tests.support.made import hands_of, make_dataset, moving_dataset, small_dataset
from tests.support.recordings import ROOT

pytestmark = pytest.mark.docs
DOCS = Path(os.environ.get("HANDSPAN_DOCS", ROOT))  # or a release's, whose examples must still run
PAGES = [DOCS / "README.md", *sorted(DOCS.glob("docs/*.md")), *sorted(DOCS.glob("models/*/README.md"))]
# So that they are brief, ask nothing, and unpack as on another machine.
ADDED = {
    "train": ["--epochs", "1"],
    "study": ["--epochs", "1", "--seeds", "1", "--folds", "1"],
    "erase": ["--yes"],
    "delete": ["--yes"],
    "unpack": ["--name", "unpacked"],
}
# These never end, or need another machine or minutes of importing, so only their options are checked.
NOT_RUN = re.compile(r"handspan serve|--push|--ray")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("handspan ")]


def arguments(line):
    words = shlex.split(line, comments=True)[1:]
    return words[: words.index(">")] if ">" in words else words


@pytest.fixture
def readers_folder(real, karsl_copy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HANDSPAN_FAMILIES", "")
    shutil.copy(real.photos("rahman", "L")[0], "photo.jpg")
    shutil.copy(real.VIDEOS / "held-v.mp4", "clip.mp4")
    for folder, source in (("pictures", "cortic"), ("SOURCE...", "cortic"), ("ann", "lee"), ("bo", "rahman")):
        rows = [",".join(map(str, [x, *hand.ravel()])) for x in "ABL" for hand in hands_of(x, source)[:3]]
        Path(f"{folder}.csv").write_text("\n".join(rows), "utf-8")
        for letter in "ABL":
            Path(folder, letter).mkdir(parents=True)
            for photo in real.photos(source, letter)[:3]:
                shutil.copy(photo, Path(folder, letter))
    shutil.copytree(karsl_copy, "KArSL")
    shutil.copytree(ROOT / "examples", "examples")
    taught = [Example("hello", Landmarks.from_hand(hand)) for hand in hands_of("W")[:3]]
    Path("my-signs.json").write_text(examples_to_json(taught), "utf-8")
    Path("mine.toml").write_text('variants = ["mlp-base", "mlp-l2-first"]', "utf-8")
    shutil.copytree(real.DATA / "letters" / "spelled" / "single-letters", "asl-fingerspelling")
    for name in ("NAME", "my-alphabet", "my-letters"):
        small_dataset(name)
    make_dataset("DATASET", [("A", signer, hand) for signer in ("NAME", "other") for hand in hands_of("A")[:2]])
    small_dataset("OTHER", count=12)
    moving_dataset("CLIPS")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(kind in ("python", "toml") or commands(text) for kind, text in blocks(page))],
    ids=lambda page: str(page.relative_to(DOCS)),
)
def test_a_pages_examples_run(page, readers_folder, monkeypatch):
    names = {}
    for kind, text in blocks(page):
        if kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "toml" and "variant" in text:
            Path("example.toml").write_text(text, "utf-8")
            run(["study", "example.toml"], monkeypatch)
        for line in commands(text):
            if "RECORDINGS" in text or NOT_RUN.search(line):
                name, *options = arguments(line)
                typer.main.get_command(cli.app).commands[name].make_context(name, options)
            else:
                run(arguments(line), monkeypatch)


def run(words, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["handspan", *words, *ADDED.get(words[0], [])])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    assert not ended.value.code, f"{shlex.join(words)}: {ended.value.code}"


def test_links_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for page in [*PAGES, *DOCS.glob("C*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
