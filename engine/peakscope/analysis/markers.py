"""Marker peaks and genes: each group against the rest, always on raw counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy import special, stats

from peakscope.analysis.groups import Groups, Profile, joined, normalised, pattern, summed, tallied
from peakscope.analysis.logistic import DepthAdjusted, log_depths
from peakscope.errors import InputError
from peakscope.io.columns import Columns
from peakscope.progress import SILENT, Progress

Test = Literal["depth", "wilcoxon", "welch"]
LEAST_CELLS = 5
"""A column with counts in fewer of the compared cells is not tested."""
FDR, LEAST_FOLD = 0.05, 0.5  # what makes a marker; the fold change is in log2


@dataclass(frozen=True, eq=False)
class Markers:
    groups: Groups
    profile: Profile
    tested: np.ndarray  # the columns with enough cells
    z: Callable[[int], np.ndarray]
    """A group's signed normal deviates for those, worked out when they are asked for."""

    def table(self, group: str) -> pd.DataFrame:
        """The tested columns, by their positions, most surely raised first."""
        g, p = self.groups.names.index(group), self.profile
        order = np.argsort(-(z := self.z(g)), kind="stable")
        tested, z = self.tested[order], z[order].astype(float)
        counts, opened, cells, depth = (
            np.stack([a[g], a.sum(axis=0, dtype=float) - a[g]])
            for a in (p.counts, p.opened, p.cells, p.depth)
        )
        # One count, shared out by depth, keeps a fold change finite without favouring a side.
        rates = np.log2(counts[:, tested] / depth + 2 / depth.sum())
        chance = 2 * special.ndtr(-np.abs(z))
        columns = {
            "log2 fold change": rates[0] - rates[1],
            "open in group": opened[0, tested] / cells[0],
            "open in others": opened[1, tested] / cells[1],
            "z": z,
            "p": chance,
            "FDR": stats.false_discovery_control(chance) if len(z) else chance,
        }
        return pd.DataFrame(columns, tested)

    def best(self, n: int | None = None) -> dict[str, np.ndarray]:
        """Each group's first `n` markers."""
        return {name: found[:n] for name, found in self._raised.items()}

    @cached_property
    def _raised(self) -> dict[str, np.ndarray]:
        return {name: raised(self.table(name)).index.to_numpy() for name in self.groups.names}


def raised(table: pd.DataFrame) -> pd.DataFrame:
    """The markers among the rows of `Markers.table`."""
    return table[(table["FDR"] < FDR) & (table["z"] > 0) & (table["log2 fold change"] > LEAST_FOLD)]


def find_markers(
    columns: Columns, groups: Groups, test: Test = "depth", progress: Progress = SILENT
) -> Markers:
    """Cells without counts are left out."""
    groups = groups.within(columns.totals > 0)
    if len(groups.names) < 2:
        raise InputError("Markers need at least two groups.")
    x = log_depths(columns.n_open, groups.codes >= 0)
    measures: dict[Test, Callable[[sp.csc_matrix], np.ndarray]] = {
        "depth": lambda block: (pattern(block).T @ x)[None],
        "wilcoxon": partial(_wilcoxon, groups, columns.totals),
        "welch": partial(_welch, groups, columns.totals),
    }
    is_partial = (groups.codes < 0).any()

    def read(block: sp.csc_matrix) -> tuple[np.ndarray, np.ndarray]:
        if is_partial:
            block.data *= groups.rows.take(block.indices) > 0
            block.eliminate_zeros()
        return tallied(groups, block), measures[test](block)

    tallies, parts = zip(*columns.map(read, progress), strict=True)
    found = joined(tallies, groups, columns.totals)
    tested = np.flatnonzero(found.opened.sum(axis=0) >= LEAST_CELLS)
    measured = np.hstack(parts)[:, tested]
    if test != "depth":
        return Markers(groups, found, tested, measured.__getitem__)
    return Markers(groups, found, tested, _adjusted(groups, x, found.opened[:, tested], *measured))


def _adjusted(
    groups: Groups, x: np.ndarray, opened: np.ndarray, moment: np.ndarray
) -> Callable[[int], np.ndarray]:
    """Of the tests with the slope on log depth fitted, and with it held at 1, the weaker counts.

    A fitted slope alone takes a sample that was sequenced less for a biological change, wherever
    cell types differ in depth. A fixed one alone misses that some peaks saturate.
    """
    used, total = groups.codes >= 0, opened.sum(axis=0, dtype=float)
    tests = [DepthAdjusted(x[used], total, moment, fit_slope=fit) for fit in (True, False)]

    @cache
    def z(g: int) -> np.ndarray:
        fitted, fixed = (test.z(groups.codes[used] == g, opened[g]) for test in tests)
        weaker = np.where(np.abs(fitted) < np.abs(fixed), fitted, fixed)
        return (weaker * (fitted * fixed > 0)).astype(np.float32)

    return z


def _wilcoxon(groups: Groups, totals: np.ndarray, block: sp.csc_matrix) -> np.ndarray:
    """The rank-sum test of normalised counts, corrected for ties. Only the counts are sorted."""
    sizes, n = groups.sizes[:, None], groups.sizes.sum()
    filled = block.getnnz(axis=0)
    column, zeros = np.repeat(np.arange(block.shape[1]), filled), n - filled
    # Positive floats sort as their bits do, so one sort serves all columns.
    keys = column << 32 | normalised(block, totals).data.view(np.int32)
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    tied = np.diff(firsts, append=len(keys))
    ranks = np.empty(len(keys))
    ranks[order] = np.repeat(firsts + tied / 2, tied) - block.indptr[column]
    # Counted from the zeros' own rank, so that the zeros add nothing.
    (above,) = summed(groups, block, ranks + zeros[column] / 2)
    ties = np.bincount(column[firsts], tied**3.0 - tied, len(zeros)) + zeros**3 - zeros
    variance = sizes * (n - sizes) / 12 * (n + 1 - ties / (n * (n - 1)))
    return (above - sizes * filled / 2) / np.sqrt(np.maximum(variance, 1e-12))


def _welch(groups: Groups, totals: np.ndarray, block: sp.csc_matrix) -> np.ndarray:
    """Of mean normalised counts, which unlike ranks do not shift with depth."""
    values = normalised(block, totals).data.astype(float)
    sums = summed(groups, block, values, values**2)
    n, first, second = (np.stack([a, a.sum(axis=0) - a]) for a in (groups.sizes[:, None], *sums))
    mean = first / n
    with np.errstate(invalid="ignore", divide="ignore"):
        error = (second / n - mean**2).clip(min=0) / (n - 1)
        t = (mean[0] - mean[1]) / np.sqrt(error.sum(axis=0))
        freedom = error.sum(axis=0) ** 2 / (error**2 / (n - 1)).sum(axis=0)
        z = -special.ndtri(special.stdtr(freedom, -np.abs(t)))
    # Beyond what a float's p can hold, t itself keeps the order.
    return np.nan_to_num(np.where(np.isinf(z), t, np.sign(t) * z))
