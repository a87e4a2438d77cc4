"""Batches: the column that names them, how well they mix, and where they mislead."""

import numpy as np
import pandas as pd

from peakscope.analysis.cell_columns import MAX_LABELS, as_labels
from peakscope.errors import InputError

_NEIGHBORS, _MIXING_CELLS = 15, 3_000
_LEAST_CELLS, _MOSTLY = 10, 0.9
_DOMINANT = 0.8  # a sample with this share of the other cells fills groups by its size alone


def batch_codes(cells: pd.DataFrame, column: str) -> np.ndarray:
    """Each cell's batch, numbered as they appear. Raises InputError for a column that won't do."""
    if column not in cells:
        usable = [str(name) for name in cells if as_labels(cells[name]) is not None]
        others = f"; the columns of labels are {', '.join(usable)}" if usable else ""
        raise InputError(f"The cells have no column called {column}{others}.")
    codes, names = pd.factorize(cells[column])
    if missing := int((codes < 0).sum()):
        raise InputError(f"{missing:,} cells have no value in {column}; each needs a batch.")
    if len(names) < 2:
        raise InputError(f"These cells all have the same {column}, so there is nothing to correct.")
    if as_labels(cells[column]) is None:
        raise InputError(f"{column} does not divide the cells into {MAX_LABELS} batches or fewer.")
    return codes.astype(np.int64)


def mixing(embedding: np.ndarray, batch: pd.Series, groups: pd.Series) -> float:
    """Neighbours from other batches, as a share of what chance gives: 0 is apart, 1 is mixed.

    Neighbours are sought within each group, so batches may differ in make-up. NaN if no group
    holds two batches.
    """
    from sklearn.neighbors import NearestNeighbors

    batches, codes = pd.factorize(batch)[0], pd.factorize(groups)[0]
    order = np.random.default_rng(0).permutation(np.flatnonzero(batches >= 0))
    found = expected = 0.0
    for code in range(codes.max() + 1):
        cells = order[codes[order] == code][:_MIXING_CELLS]
        if (n := len(cells)) > _NEIGHBORS:
            search = NearestNeighbors(n_neighbors=_NEIGHBORS).fit(embedding[cells])
            own, weight = batches[cells], (codes == code).sum()
            found += weight * (own[search.kneighbors()[1]] != own[:, None]).mean()
            expected += weight * (n - np.bincount(own)[own]).mean() / (n - 1)
    return min(found / expected, 1.0) if expected else np.nan


def is_nested(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether `outer` varies, but never among the cells that share a value of `inner`."""
    held = pd.crosstab(inner.array, outer.array) > 0
    return bool(held.any().sum() > 1 and (held.sum(axis=1) <= 1).all())


def lone_groups(labels: pd.Series, samples: pd.Series) -> list[str]:
    """A sentence on the groups that one sample fills, far beyond its share of the other cells."""
    table, found = pd.crosstab(labels.array, samples.array), []
    for name, row in table.iterrows():
        sample, others = row.idxmax(), table.sum() - row
        if row.sum() < _LEAST_CELLS or not others.sum():
            continue
        share, usual = row[sample] / row.sum(), others[sample] / others.sum()
        if share >= _MOSTLY and usual < _DOMINANT and 1 - share < (1 - usual) / 4:
            group = f"cluster {name}" if str(name).isdigit() else name
            found.append(f"{group} ({share:.0%} {sample})")
    if not found:
        return []
    listed = ", ".join(found[:4]) + f" and {len(found) - 4} more" * (len(found) > 4)
    return [f"Nearly all from one {samples.name}, so perhaps not a cell type: {listed}."]
