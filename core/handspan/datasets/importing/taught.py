"""The file that a visitor downloads after teaching signs."""

from handspan.datasets.examples import TAUGHT_MARK, examples_from_json
from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.files import File


def read_taught(file: File) -> list[Entry] | None:
    """None if the file is some other JSON."""
    with file.open() as binary:
        if TAUGHT_MARK.encode() not in binary.read(200):
            return None
        binary.seek(0)
        examples = examples_from_json(binary.read())
    return [
        Entry(f"{file}, example {number}", label, signer=file.path.stem, landmarks=landmarks)
        for number, (label, landmarks) in enumerate(examples, 1)
    ]
