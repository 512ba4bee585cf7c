"""Folders, archives and tables in, a dataset out: `formats` understands the files, and `importer` stores them."""

from handspan.datasets.importing.entries import Options, Refusal
from handspan.datasets.importing.importer import ImportReport, import_sources

__all__ = ["ImportReport", "Options", "Refusal", "import_sources"]
