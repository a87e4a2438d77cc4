"""Cells in groups, and what each group holds."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

from peakscope.io.columns import Columns
from peakscope.progress import SILENT, Progress


@dataclass(frozen=True)
class Groups:
    """Equal if they hold the same, so that they can be a cache's key. No group is empty."""

    codes: np.ndarray = field(compare=False)  # for each of the data set's cells; -1 for none
    names: tuple[str, ...]
    colors: tuple[int, ...]  # places in the palette
    digest: bytes = field(init=False)

    def __post_init__(self) -> None:
        present = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:] > 0
        codes = np.append(np.cumsum(present) - 1, -1).astype(np.int32)[self.codes]
        for name in ("names", "colors"):
            kept = [item for item, is_in in zip(getattr(self, name), present, strict=True) if is_in]
            object.__setattr__(self, name, tuple(kept))
        object.__setattr__(self, "codes", codes)
        object.__setattr__(self, "digest", hashlib.sha256(codes.data).digest())

    @classmethod
    def of(cls, labels: pd.Series, colors: dict[str, int] | None = None) -> "Groups":
        """From a categorical label for each cell."""
        names = tuple(labels.cat.categories)
        shades = tuple(colors[name] for name in names) if colors else tuple(range(len(names)))
        return cls(labels.cat.codes.to_numpy(np.int32), names, shades)

    @property
    def labels(self) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.codes, list(self.names)))

    @property
    def palette(self) -> dict[str, int]:
        return dict(zip(self.names, self.colors, strict=True))

    @cached_property
    def rows(self) -> np.ndarray:
        """Like `codes`, but 0 is no group."""
        return self.codes + 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.sums(np.ones(len(self.codes)))

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, values, len(self.names) + 1)[1:]

    def members(self, weights: np.ndarray | float = 1.0) -> sp.csr_matrix:
        """Groups by cells: a cell's weight where it belongs."""
        cells = np.flatnonzero(self.codes >= 0)
        values = np.broadcast_to(weights, self.codes.shape)[cells].astype(np.float64)
        return sp.csr_matrix(
            (values, (self.codes[cells], cells)), (len(self.names), len(self.codes))
        )

    def within(self, cells: np.ndarray) -> "Groups":
        return Groups(np.where(cells, self.codes, -1), self.names, self.colors)

    def only(self, names: Sequence[str]) -> "Groups":
        """These groups, in this order."""
        places = np.append(pd.Index(names).get_indexer(self.names), -1)
        return Groups(places[self.codes], tuple(names), tuple(map(self.palette.__getitem__, names)))

    def split(self, by: "Groups") -> "Groups":
        """Each group in parts, which keep its colour."""
        both = (self.codes >= 0) & (by.codes >= 0)
        return Groups(
            np.where(both, self.codes * len(by.names) + by.codes, -1),
            tuple(f"{name} · {part}" for name in self.names for part in by.names),
            tuple(color for color in self.colors for _ in by.names),
        )


@dataclass(frozen=True)
class Profile:
    """Groups by columns."""

    counts: np.ndarray
    opened: np.ndarray  # cells with any count
    cells: np.ndarray  # (groups, 1)
    depth: np.ndarray  # (groups, 1), over all peaks

    @property
    def per_million(self) -> np.ndarray:
        return self.counts * (1e6 / np.maximum(self.depth, 1)).astype(np.float32)

    @property
    def share(self) -> np.ndarray:
        return self.opened / self.cells.astype(np.float32)


def profile(columns: Columns, groups: Groups, progress: Progress = SILENT) -> Profile:
    return joined(columns.map(partial(tallied, groups), progress), groups, columns.totals)


def tallied(groups: Groups, block: sp.csc_matrix) -> np.ndarray:
    """(2, groups, columns): the counts, and the cells with any."""
    return summed(groups, block, block.data, 1).astype(np.float32)


def joined(tallies: Iterable[np.ndarray], groups: Groups, totals: np.ndarray) -> Profile:
    counts, opened = np.concatenate(list(tallies), axis=2)
    return Profile(counts, opened, groups.sizes[:, None], groups.sums(totals)[:, None])


def summed(groups: Groups, block: sp.csc_matrix, *values: np.ndarray | int) -> np.ndarray:
    """(values, groups, columns): each of `values` has one for every entry of the block.

    Entries are moved to their group's row, where `toarray` adds them up.
    """
    rows, shape = groups.rows.take(block.indices), (len(groups.names) + 1, block.shape[1])
    filled = (np.full(block.nnz, each, dtype=float) for each in values)
    return np.stack([sp.csc_matrix((v, rows, block.indptr), shape).toarray()[1:] for v in filled])


def pattern(block: sp.csc_matrix) -> sp.csc_matrix:
    """1 where there is a count."""
    return with_values(block, np.ones_like(block.data))


def normalised(block: sp.csc_matrix, totals: np.ndarray) -> sp.csc_matrix:
    """Per 10,000 of each cell's counts."""
    return with_values(block, (block.data * 1e4 / totals.take(block.indices)).astype(np.float32))


def with_values(block: sp.csc_matrix, values: np.ndarray) -> sp.csc_matrix:
    return sp.csc_matrix((values, block.indices, block.indptr), block.shape)


def correlation(found: Profile, names: Sequence[str]) -> pd.DataFrame:
    """Pearson's, between the groups' log counts per million; alike groups stand together."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    values = np.log1p(found.per_million[:, found.counts.any(axis=0)])
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.nan_to_num(np.atleast_2d(np.corrcoef(values)))
    order = leaves_list(linkage(matrix, "average")) if len(names) > 1 else [0]
    return pd.DataFrame(matrix, list(names), list(names)).iloc[order, order]
