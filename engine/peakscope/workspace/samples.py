"""A data set's samples. The sheet is kept as cell columns, so that every page can use it."""

from collections.abc import Collection

import pandas as pd

from peakscope.analysis.cell_columns import BATCH, DONOR, SAMPLE, as_labels, column_like
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.records import Record, new_id


class _Samples(Record):
    column: str


def sample_column(dataset: Dataset, labels: Collection[str]) -> str | None:
    """Which of the label columns names the samples: the user's choice, or one named like it."""
    file = dataset.folder / "samples.json"
    chosen = _Samples.load(file).column if file.exists() else None
    return chosen if chosen in labels else column_like(labels, (*SAMPLE, *DONOR, *BATCH))


def use_sample_column(dataset: Dataset, column: str) -> None:
    _Samples(column=column).save(dataset.folder / "samples.json")


def save_sheet(dataset: Dataset, column: str, sheet: pd.DataFrame) -> None:
    """`sheet` has text for every value of the cells' `column`, with "" for none."""
    samples = as_labels(dataset.cells()[column])
    assert samples is not None
    rows = sheet.reindex(samples.to_numpy(object))
    table = pd.DataFrame(
        {
            name: pd.Categorical(rows[name].to_numpy(object), values[values != ""].unique())
            for name, values in sheet.items()
        }
    )
    use_sample_column(dataset, column)
    dataset.save_columns(f"user-{new_id()}", table)  # among cell tables, the latest counts
