"""Tables that pages keep in memory. Runs never change, and a data set holds its revision."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from peakscope.analysis.cell_columns import split_columns
from peakscope.analysis.groups import Groups
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.groupings import Grouping, load_grouping
from peakscope.workspace.runs import Run


@lru_cache(maxsize=4)
def cells(dataset: Dataset) -> pd.DataFrame:
    return dataset.cells()


@lru_cache(maxsize=4)
def peaks(dataset: Dataset) -> pd.DataFrame:
    return dataset.peaks()


@lru_cache(maxsize=4)
def columns(dataset: Dataset) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """The cell table's label columns, and its number columns after the two measures of depth."""
    labels, numbers = split_columns(cells(dataset))
    depth = dataset.depth().set_axis(cells(dataset).index)
    return labels, {str(name): column for name, column in depth.items()} | numbers


@lru_cache(maxsize=8)
def grouping(dataset: Dataset, id: str, _revision: int) -> Grouping:
    return load_grouping(dataset, id)


@lru_cache(maxsize=8)
def spread(dataset: Dataset, grouping: Grouping) -> Groups:
    """Over all of the data set's cells."""
    return Groups.of(grouping.labels.reindex(cells(dataset).index), grouping.colors)


@lru_cache(maxsize=4)
def embeddings(dataset: Dataset) -> dict[str, np.ndarray]:
    return dataset.embeddings()


@lru_cache(maxsize=8)
def groups(run: Run) -> tuple[np.ndarray, Grouping]:
    """The run's own cells on its map, and their clusters or predicted types."""
    return run.layout()[result(run).shown], run.grouping()


@lru_cache(maxsize=2)
def result(run: Run) -> Any:
    return run.result()


def columns_of(run: Run) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """`columns`, for the run's own cells, without those that are empty there."""
    return _columns_of(run, run.dataset)


@lru_cache(maxsize=4)
def _columns_of(run: Run, dataset: Dataset) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    mask = run.mask()
    labels, numbers = (
        {name: column[mask] for name, column in kind.items() if column[mask].notna().any()}
        for kind in columns(dataset)
    )
    return labels, numbers
