"""Labelled landmarks on disk. Nothing here loads a tracker or a decoder until files are imported."""

from handspan.datasets.splits import SPLITS, TESTED_ON, Parts, default_split, fold_count, split_dataset
from handspan.datasets.store import DEFAULT_DATASET, Dataset, Kind, Sample, dataset_names, open_dataset
from handspan.datasets.writer import DatasetWriter

__all__ = [
    "DEFAULT_DATASET",
    "SPLITS",
    "TESTED_ON",
    "Dataset",
    "DatasetWriter",
    "Kind",
    "Parts",
    "Sample",
    "dataset_names",
    "default_split",
    "fold_count",
    "open_dataset",
    "split_dataset",
]
