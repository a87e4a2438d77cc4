"""Peaks that open together with nearby peaks or genes, across pools of similar cells."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy import special, stats

from peakscope.analysis.groups import Groups, summed
from peakscope.analysis.processes import positions
from peakscope.errors import InputError
from peakscope.genome.intervals import overlaps, windows
from peakscope.io.columns import Columns
from peakscope.progress import SILENT, Progress

REACH = 250_000
FDR, LEAST_R = 0.05, 0.25  # what makes a link
_POOL, _FEWEST_POOLS, _MOST_POOLS = 50, 30, 300
_LEAST_POOLS = 10  # with a count, for a peak or gene to be tested
_PAIRS = 20_000


@dataclass(frozen=True, eq=False)
class Pooled:
    values: np.ndarray  # (columns, pools): root counts less their trend with depth, of unit length
    usable: np.ndarray


def pools(embedding: np.ndarray, cells: np.ndarray, n_cells: int) -> Groups:
    """Equal pools that share no cell, by cutting again and again across the widest direction."""
    n = int(np.clip(len(cells) // _POOL, _FEWEST_POOLS, _MOST_POOLS))
    if len(cells) < 2 * n:
        raise InputError(f"Links take at least {2 * n} cells.")
    codes, waiting = np.full(n_cells, -1), [(np.arange(len(cells)), 0, n)]
    while waiting:
        rows, first, count = waiting.pop()
        if count == 1:
            codes[cells[rows]] = first
            continue
        centred = embedding[rows] - embedding[rows].mean(axis=0)
        rows = rows[np.argsort(centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, -1])]
        half = count // 2
        cut = len(rows) * half // count
        waiting += [(rows[:cut], first, half), (rows[cut:], first + half, count - half)]
    return Groups(codes, tuple(map(str, range(n))), tuple(range(n)))


def pooled(columns: Columns, groups: Groups, progress: Progress = SILENT) -> Pooled:
    """Memory: columns by pools, as float32."""
    depth = groups.sums(columns.totals).clip(min=1)
    trend = np.linalg.qr(np.c_[np.ones(len(depth)), np.sqrt(depth), np.log(depth)]).Q

    def standardised(block: sp.csc_matrix) -> tuple[np.ndarray, np.ndarray]:
        counts = summed(groups, block, block.data)[0].T
        values = np.sqrt(counts)  # whose noise is the same at any depth
        values -= values @ trend @ trend.T
        values /= np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-9)
        return values.astype(np.float32), np.count_nonzero(counts, axis=1) >= _LEAST_POOLS

    parts, usable = zip(*columns.map(standardised, progress), strict=True)
    return Pooled(np.vstack(parts), np.concatenate(usable))


def peak_pairs(peaks: pd.DataFrame, opened: Pooled, progress: Progress = SILENT) -> pd.DataFrame:
    """Every two peaks within reach that do not touch: rows `peak` and `other`, left to right."""
    rows = np.flatnonzero(opened.usable)
    usable = peaks.iloc[rows]
    after = usable.assign(start=usable["end"] + 1, end=usable["end"] + REACH)
    left, right, _ = overlaps(after, usable.assign(end=usable["start"] + 1))
    return correlated(opened, rows[left], opened, rows[right], progress)


def starts_of(names: pd.Index, genes: pd.DataFrame) -> pd.DataFrame:
    """Each name's transcription start as a locus, which is missing if `genes` lacks it."""
    found = genes.reset_index(drop=True).reindex(positions(genes.index, names)).set_axis(names)
    tss = found["tss"].astype("Int64")
    return found[["chrom"]].assign(start=tss, end=tss + 1)


def gene_pairs(
    peaks: pd.DataFrame, opened: Pooled, starts: pd.DataFrame, expressed: Pooled
) -> pd.DataFrame:
    """Every `peak` within reach of a transcription start; `other` is the gene's row in `starts`."""
    peak, gene, _ = overlaps(windows(peaks, 1), windows(starts, 2 * REACH))
    kept = opened.usable[peak] & expressed.usable[gene]
    return correlated(opened, peak[kept], expressed, gene[kept])


def correlated(
    first: Pooled, rows: np.ndarray, second: Pooled, others: np.ndarray, progress: Progress = SILENT
) -> pd.DataFrame:
    """Pearson's `r` for each pair, and a one-sided t test of it."""
    r = np.zeros(len(rows))
    for start in range(0, len(rows), _PAIRS):
        some = slice(start, start + _PAIRS)
        r[some] = np.einsum("ij,ij->i", first.values[rows[some]], second.values[others[some]])
        progress.advance(start / len(rows))
    half = (first.values.shape[1] - 4) / 2  # under the null, (1 - r) / 2 follows a beta law
    chance = special.betainc(half, half, (1 - r.clip(-1, 1)) / 2)
    rate = stats.false_discovery_control(chance) if len(r) else chance
    return pd.DataFrame({"peak": rows, "other": others, "r": r, "p": chance, "FDR": rate})


def links(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs that count, strongest first."""
    return pairs[_is_link(pairs)].sort_values("r", ascending=False, ignore_index=True)


def placed(pairs: pd.DataFrame, peaks: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """With `chrom`, and the middles of the two ends as `start` and `end`."""
    first, second = peaks.iloc[pairs["peak"]], others.iloc[pairs["other"]]
    a, b = (windows(end, 1)["start"].to_numpy(np.int64) for end in (first, second))
    return pairs.assign(
        chrom=first["chrom"].array, start=np.minimum(a, b), end=np.maximum(a, b) + 1
    )


def by_distance(pairs: pd.DataFrame) -> pd.DataFrame:
    """Placed pairs in bins, by their middles in kb: how many, and the share that is linked."""
    step = REACH // 10
    middles = ((pairs["end"] - pairs["start"]).clip(upper=REACH - 1) // step + 0.5) * step / 1e3
    table = _is_link(pairs).groupby(middles).agg(pairs="size", linked="mean")
    return table.reindex((np.arange(10) + 0.5) * step / 1e3, fill_value=0).rename_axis("kb")


def _is_link(pairs: pd.DataFrame) -> pd.Series:
    return (pairs["FDR"] < FDR) & (pairs["r"] >= LEAST_R)
