"""The file that a visitor downloads after teaching signs, or after recording takes for a class."""

import json
from collections.abc import Iterator

from handspan.datasets.examples import TAUGHT_MARK, examples_from_json
from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.layouts import signers_by_folder
from handspan.datasets.importing.sources import Sources


def read(sources: Sources) -> Iterator[Entry]:
    taught = {}
    for file in [file for file in sources.others if file.suffix == ".json"]:
        with sources.report.skipping(file), file.open() as binary:
            if TAUGHT_MARK.encode() in (start := binary.read(200)):
                sources.others.remove(file)
                text = start + binary.read()
                taught[file] = zip(examples_from_json(text), json.loads(text)["examples"], strict=True)
    signers = signers_by_folder(list(taught), sources.options.layout, with_source=True)
    for file, examples in taught.items():
        for number, ((label, landmarks), row) in enumerate(examples, 1):
            signer, take = str(row.get("signer") or signers.get(file, "")), str(row.get("take") or "")
            yield Entry(f"{file}, example {number}", label, signer=signer, take=take, landmarks=landmarks)
