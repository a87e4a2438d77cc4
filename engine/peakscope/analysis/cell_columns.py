"""Which of a cell table's columns are labels, and which are measurements."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

MAX_LABELS = 200
_MAX_NUMBERED_LABELS = 50
# What such columns are usually called, the likeliest first.
SAMPLE = (
    "sample",
    "sample_id",
    "sampleid",
    "sample id",
    "sample_name",
    "sample name",
    "orig.ident",
    "library",
    "library_id",
)
CONDITION = (
    "condition",
    "treatment",
    "genotype",
    "disease",
    "stim",
    "status",
    "group",
    "timepoint",
)
DONOR = ("donor", "donor_id", "patient", "subject", "individual", "mouse", "animal")
BATCH = ("batch", "batch_id", "run", "lane")


def as_labels(column: pd.Series) -> pd.Series | None:
    """The column as categories with text names, or None if it is not a set of labels."""
    n = column.nunique()
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        if n > _MAX_NUMBERED_LABELS or not column.dropna().mod(1).eq(0).all():
            return None
        column = column.astype("Int64")
    if not 0 < n <= MAX_LABELS or n == len(column):
        return None
    return column.astype("category").cat.remove_unused_categories().cat.rename_categories(str)


def split_columns(cells: pd.DataFrame) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """Label columns and number columns, by name. Free text, such as barcodes, is neither."""
    labels, numbers = {}, {}
    for name, column in cells.items():
        if (categories := as_labels(column)) is not None:
            labels[str(name)] = categories
        elif pd.api.types.is_numeric_dtype(column) and column.notna().any():
            numbers[str(name)] = column.astype(float)
    return labels, numbers


def likeliest_types(names: Iterable[str]) -> list[str]:
    """Columns named like cell types first."""
    return sorted(
        names, key=lambda name: not any(w in name.lower() for w in ("type", "label", "annot"))
    )


def likeliest_batches(names: Iterable[str]) -> list[str]:
    """Columns named like batches, samples or donors first."""
    words = (*BATCH, *SAMPLE, *DONOR)
    return sorted(names, key=lambda name: (*words, name.lower()).index(name.lower()))


def column_like(names: Iterable[Any], words: Iterable[str]) -> Any:
    """The column named by the first of the words that names any, in any case; or None."""
    lower = {str(name).lower(): name for name in names}
    return next((lower[word] for word in words if word in lower), None)


def donor_column(names: Iterable[Any]) -> Any:
    """The column that says which donor or sample a cell is from, or None."""
    return column_like(names, ("donor", "sample", "batch"))
