"""The peaks' DNA, and known motifs in it. memelite is imported late: it compiles on first use."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view

from peakscope.genome.intervals import windows
from peakscope.io.motifs import Motifs
from peakscope.io.sequence import Sequence
from peakscope.io.twobit import N
from peakscope.progress import SILENT, Progress
from peakscope.threads import NUMBA

WIDTH = 500
"""Of a wider peak, this many bases at its middle are read."""
THRESHOLD = 5e-5

_BLOCK = 8_000
_ONE_HOT = np.eye(N, dtype=np.int8)


def bases(sequence: Sequence, peaks: pd.DataFrame) -> np.ndarray:
    """Peaks by `WIDTH`, with N outside the peak."""
    around = windows(peaks, WIDTH)
    codes, places = sequence.codes(around, WIDTH), np.arange(WIDTH)
    first, last = (
        (peaks[side] - around["start"]).to_numpy(np.int64, na_value=0)[:, None]
        for side in ("start", "end")
    )
    codes[(places < first) | (places >= last)] = N
    return codes


def composition(sequence: Sequence, peaks: pd.DataFrame) -> pd.DataFrame:
    """`GC`, missing where a peak has no sequence, and the `width` that has."""
    counts = np.vstack(
        [
            np.c_[((codes == 1) | (codes == 2)).sum(axis=1), (codes < N).sum(axis=1)]
            for codes in _blocks(sequence, peaks, SILENT)
        ]
    )
    width = pd.Series(counts[:, 1])
    return pd.DataFrame({"GC": counts[:, 0] / width.where(width > 0), "width": width})


def scan(
    sequence: Sequence, peaks: pd.DataFrame, motifs: Motifs, progress: Progress = SILENT
) -> sp.csr_matrix:
    """Peaks by motifs: whether either strand has a site, by FIMO. Memory: one block of peaks."""
    blocks = _blocks(sequence, peaks, progress)
    return sp.vstack([sites(codes, motifs) for codes in blocks], format="csr")


def sites(codes: np.ndarray, motifs: Motifs) -> sp.csr_matrix:
    from memelite import fimo

    matrices, found = list(motifs.values()), np.zeros((len(codes), len(motifs)), dtype=bool)
    # FIMO scores an N as 0, which a long motif's threshold lies below: every gap would be sites.
    filled = np.where(
        codes < N, codes, np.random.default_rng(0).integers(N, size=codes.shape[1], dtype=np.uint8)
    )
    one_hot = np.ascontiguousarray(_ONE_HOT[filled].transpose(0, 2, 1))
    # No word of under eight bases is as rare as the threshold, so there the best few count.
    limits = np.array([max(THRESHOLD, 2.5 * 0.25 ** matrix.shape[1]) for matrix in matrices])
    for limit in np.unique(limits):
        columns = np.flatnonzero(limits == limit)
        with NUMBA:
            hits = fimo({str(c): matrices[c] for c in columns}, one_hot, threshold=limit)
        for column, table in zip(columns, hits, strict=True):
            row, start, end = (table[c].to_numpy(int) for c in ("sequence_name", "start", "end"))
            found[row[(codes[row, start] < N) & (codes[row, end - 1] < N)], column] = True
    return sp.csr_matrix(found)


def best_matches(queries: Motifs, known: Motifs) -> pd.DataFrame:
    """The likest known motif, by the correlation of the two matrices at their best offset.

    Either strand may match, and a motif is flat beyond its ends.
    """
    targets = np.zeros((len(known), N, max(matrix.shape[1] for matrix in known.values())))
    for target, matrix in zip(targets, known.values(), strict=True):
        target[:, : matrix.shape[1]] = _unit(matrix)
    found = {}
    for name, matrix in queries.items():
        query, width = _unit(matrix), matrix.shape[1]
        shifted = sliding_window_view(np.pad(targets, [(0, 0), (0, 0), (width, width)]), width, 2)
        strands = np.stack([query, query[::-1, ::-1]])
        likeness = np.einsum("tbow,sbw->tso", shifted, strands).max(axis=(1, 2))
        found[name] = list(known)[likeness.argmax()], likeness.max()
    return pd.DataFrame.from_dict(found, orient="index", columns=["best match", "likeness"])


def _unit(matrix: np.ndarray) -> np.ndarray:
    return (matrix - 0.25) / max(float(np.linalg.norm(matrix - 0.25)), 1e-9)


def _blocks(sequence: Sequence, peaks: pd.DataFrame, progress: Progress) -> Iterator[np.ndarray]:
    for start in range(0, len(peaks), _BLOCK):
        yield bases(sequence, peaks.iloc[start : start + _BLOCK])
        progress.advance(min(1, (start + _BLOCK) / len(peaks)))
