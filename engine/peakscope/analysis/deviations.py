"""chromVAR's deviation z-scores (Schep 2017), with the backgrounds' moments in closed form.

chromVAR swaps each peak of a set for a matched one, fifty times. The mean and variance of that
draw follow from sums over the strata, so one pass over the counts serves, and nothing is random.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from peakscope.analysis.enrichment import indicator
from peakscope.analysis.groups import Groups
from peakscope.analysis.imputation import Decoder
from peakscope.io.columns import Columns
from peakscope.progress import SILENT, Progress

Block: TypeAlias = sp.csc_matrix | np.ndarray
"""Cells by some peaks."""

_BLOCK_VALUES = 4_000_000
_IMPUTED_VALUES, _LEAST_IMPUTED = 50_000_000, 3_000


def deviations(blocks: Iterable[Block], weights: sp.spmatrix, codes: np.ndarray) -> np.ndarray:
    """Cells by sets; NaN for a cell without counts, and 0 for a set without peaks.

    `blocks` hold the peaks in order, `weights` is peaks by sets, and `codes` are the strata.
    Memory: a few arrays of the result's size.
    """
    weights = sp.csr_matrix(weights, dtype=np.float32)
    groups, totals = indicator(codes).astype(np.float32), np.zeros(len(codes))
    found, sums, squares, products = (np.float32(0),) * 4
    start = 0
    for block in blocks:
        rows = slice(start, start := start + block.shape[1])
        totals[rows], here = np.ravel(block.sum(axis=0)), groups[rows].toarray()
        found += block @ weights[rows].toarray()
        sums += block @ here
        squares += (block**2 if isinstance(block, np.ndarray) else block.power(2)) @ here
        products += block @ (here * totals[rows, None].astype(np.float32))
    # A cell is expected to hold `share` of each peak's total; what it holds beyond is its residual.
    share, sizes = np.sum(sums, axis=1, keepdims=True) / max(totals.sum(), 1), np.bincount(codes)
    mean = (sums - share * (groups.T @ totals)) / sizes
    variance = (
        squares - 2 * share * products + share**2 * (groups.T @ totals**2)
    ) / sizes - mean**2
    in_strata, own = (groups.T @ weights).toarray(), weights.T @ totals
    found -= share * own.astype(np.float32)
    # Each deviation is relative to its own peaks' expectation: so rescale to the backgrounds'.
    found *= (groups.T @ totals / sizes) @ in_strata / own.clip(min=1e-9)
    found -= mean.astype(np.float32) @ in_strata
    spread = np.sqrt(
        variance.clip(min=0).astype(np.float32) @ (groups.T @ weights.power(2)).toarray()
    )
    z = np.divide(found, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    z[share[:, 0] == 0] = np.nan
    return z


def raw_blocks(columns: Columns, peaks: np.ndarray, progress: Progress = SILENT) -> Iterator[Block]:
    parts = 1 + max(int(columns.sizes[peaks].sum()) // _BLOCK_VALUES, len(peaks) // 10_000)
    return _in_parts(columns.take, peaks, parts, progress)


def imputed_blocks(
    decoder: Decoder, peaks: np.ndarray, progress: Progress = SILENT
) -> Iterator[Block]:
    parts = 1 + len(peaks) * len(decoder.offset) // _BLOCK_VALUES
    return _in_parts(lambda some: decoder.chances(decoder.fit(some)), peaks, parts, progress)


def worth_imputing(n_peaks: int, n_cells: int) -> np.ndarray:
    """Imputed values are smooth and slow to make, so of many peaks a random sample serves."""
    most = max(_LEAST_IMPUTED, _IMPUTED_VALUES // n_cells)
    return np.sort(np.random.default_rng(0).permutation(n_peaks)[:most])


def group_means(z: np.ndarray, groups: Groups) -> np.ndarray:
    """Groups by sets, over the cells that have a value."""
    members = groups.members(~np.isnan(z[:, 0])).astype(np.float32)
    members.eliminate_zeros()
    return members @ z / np.maximum(members.sum(axis=1).A, 1)


def components(z: np.ndarray, n: int = 20) -> np.ndarray:
    """(cells, n): principal components, to draw a map from."""
    centred = np.nan_to_num(z - np.nanmean(z, axis=0))
    return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -n:]


def _in_parts(
    take: Callable[[np.ndarray], Block], peaks: np.ndarray, parts: int, progress: Progress
) -> Iterator[Block]:
    for number, some in enumerate(np.array_split(peaks, min(parts, len(peaks))), start=1):
        yield take(some)
        progress.advance(number / parts)
