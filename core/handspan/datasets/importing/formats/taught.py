"""The file that a visitor downloads after teaching signs."""

from handspan.datasets.examples import TAUGHT_MARK, examples_from_json
from handspan.datasets.importing.entries import Entry, Found
from handspan.datasets.importing.layouts import signers_by_folder
from handspan.datasets.importing.sources import Sources
from handspan.errors import HandspanError


def read(sources: Sources) -> Found:
    taught = {}
    for file in [file for file in sources.others if file.suffix == ".json"]:
        try:
            with file.open() as binary:
                if TAUGHT_MARK.encode() not in (start := binary.read(200)):
                    continue
                taught[file] = examples_from_json(start + binary.read())
        except HandspanError as error:
            sources.unreadable[file] = str(error)
        sources.others.remove(file)
    signers = signers_by_folder(list(taught), sources.options.layout, with_source=True)
    for file, examples in taught.items():
        for number, (label, landmarks) in enumerate(examples, 1):
            yield Entry(f"{file}, example {number}", label, signer=signers.get(file, ""), landmarks=landmarks)
