"""Folders, archives and tables in, a dataset out: `formats` understands the files, and `importer` stores them."""

from handspan.datasets.importing.importer import import_sources
from handspan.datasets.importing.report import ImportReport, Refusal
from handspan.datasets.importing.sources import Options

__all__ = ["ImportReport", "Options", "Refusal", "import_sources"]
