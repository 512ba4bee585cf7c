"""LSA64: videos named CLASS_SIGNER_REPETITION."""

import re
from collections.abc import Iterator

from handspan.datasets.importing.entries import Entry
from handspan.datasets.importing.sources import Sources

_NAME = re.compile(r"(\d{3})_(\d{3})_\d{3}(_\w+)?")


def read(sources: Sources) -> Iterator[Entry]:
    names = {file: name for file in sources.media if (name := _NAME.fullmatch(file.path.stem)) and not file.is_still}
    classes = {(file.root, file.path.parent, name[1]) for file, name in names.items()}
    has_class_folders = len(classes) == len({row[:2] for row in classes}) > 1  # whose names say more
    if sources.options.format or (len(names) == len(sources.media) and not has_class_folders):
        for file in sources.take_media(names.get):
            yield Entry(str(file), names[file][1], (file,), signer=names[file][2])
