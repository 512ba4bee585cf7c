"""How many copies of training samples are recognised, and how many strangers' samples are taken for copies."""

import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.common import dataset, report, workspace_at
from handspan.datasets import open_dataset
from handspan.datasets.importing import import_sources
from handspan.models.provenance import Provenance
from tests.support.recordings import PHOTOS, WLASL


def _shrink(photo, copy):
    picture = Image.open(photo)
    picture.resize((picture.width * 3 // 5, picture.height * 3 // 5)).save(copy, quality=75)


def _halve_frame_rate(video, copy):
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, "-r", "15", "-preset", "veryfast", copy], check=True)


def encoded_again():
    """The thresholds were chosen on other files: those that these slices give when they start at 0."""
    for name, files, copy in (
        ("letters", sorted(PHOTOS.glob("*/*/*.jpg"))[4::9], _shrink),
        ("wlasl100", sorted(WLASL.glob("videos/*/*.mp4"))[7::14], _halve_frame_rate),
    ):
        originals = dataset(name)
        with tempfile.TemporaryDirectory() as folder, workspace_at(Path(folder, "home")):
            for number, file in enumerate(files):
                copy(file, Path(folder, f"{number}{file.suffix}"))
            import_sources([folder], "copies", label="any", jobs=1)
            copies = open_dataset("copies")
            found = Provenance.of(originals, originals.samples).overlap(copies, copies.samples).copies
        report(name, copies=len(copies), recognised=len(found) / len(copies))


def strangers():
    for data in map(dataset, ("letters", "wlasl100", "karsl6")):
        each = {signer: [sample for sample in data.samples if sample.signer == signer] for signer in data.signers}
        known = {signer: Provenance.of(data, samples) for signer, samples in each.items()}
        mistaken = 0
        for signer, samples in each.items():
            others = Provenance()
            for other in known.keys() - {signer}:
                others |= known[other]
            mistaken += len(others.overlap(data, samples).copies)
        report(data.name, samples=len(data), taken_for_copies=mistaken / len(data))
