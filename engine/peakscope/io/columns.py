"""Counts by column, for views of single peaks and for tests of every peak."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TypeVar

import numpy as np
import scipy.sparse as sp

from peakscope.io import limits
from peakscope.io.counts import Counts
from peakscope.io.files import atomic_path
from peakscope.io.strips import Strips
from peakscope.progress import SILENT, Progress
from peakscope.threads import in_threads

T = TypeVar("T")
BLOCK_ENTRIES = 2_000_000
BLOCK_COLUMNS = 20_000
_BAND_BLOCKS = 4  # that are gathered for one write


@dataclass(frozen=True, eq=False)
class Columns:
    """Cells by peaks or genes. Memory: the columns that are asked for."""

    take: Callable[[np.ndarray], sp.csc_matrix]
    """These columns, as float32."""
    sizes: np.ndarray
    """At most this many cells have a value in each column."""
    totals: np.ndarray
    """Each cell's counts."""
    n_open: np.ndarray
    """Each cell's number of open peaks."""

    @classmethod
    def load(cls, folder: Path) -> "Columns":
        with np.load(folder / "margins.npz") as margins:
            sizes, totals, n_open = margins["sizes"], margins["totals"], margins["n_open"]
        ends = np.cumsum(sizes)

        def take(columns: np.ndarray) -> sp.csc_matrix:
            # Neighbours are read as one piece.
            firsts = columns[np.diff(columns, prepend=-2) != 1]
            lasts = columns[np.diff(columns, append=-2) != 1]
            pieces = [slice(0), *map(slice, (ends[firsts] - sizes[firsts]).tolist(), ends[lasts])]

            def read(name: str, dtype: type) -> np.ndarray:
                # Mapped anew each time, since Windows cannot delete a file that is mapped.
                mapped = np.asarray(np.load(folder / name, "r"))
                return np.concatenate([mapped[piece] for piece in pieces], dtype=dtype)

            offsets = np.append(0, np.cumsum(sizes[columns]))
            arrays = read("values.npy", np.float32), read("cells.npy", np.int32), offsets
            return sp.csc_matrix(arrays, (len(totals), len(columns)))

        return cls(take, sizes, totals, n_open)

    def map(self, work: Callable[[sp.csc_matrix], T], progress: Progress = SILENT) -> Iterator[T]:
        """`work` on each block of the columns, in order and on several threads."""
        spans = list(_spans(self.sizes, BLOCK_ENTRIES))
        found = in_threads(lambda span: work(self.take(np.arange(*span))), spans)
        for done, result in enumerate(found, start=1):
            yield result
            progress.advance(done / len(spans))

    def only(self, columns: np.ndarray) -> "Columns":
        return replace(self, take=lambda some: self.take(columns[some]), sizes=self.sizes[columns])

    def times(self, weights: sp.csc_matrix) -> "Columns":
        """Weighted sums of columns, formed when they are asked for."""

        def take(columns: np.ndarray) -> sp.csc_matrix:
            wanted = weights[:, columns]
            used, places = np.unique(wanted.indices, return_inverse=True)
            among = sp.csc_matrix((wanted.data, places, wanted.indptr), (len(used), len(columns)))
            return self.take(used) @ among

        return replace(self, take=take, sizes=(weights != 0).T @ self.sizes)


def write_columns(counts: Counts, folder: Path, progress: Progress = SILENT) -> None:
    """Each block of rows is turned and set down; then bands of columns are gathered from all.

    So the disk is written in order. Memory: a few blocks.
    """
    limits.require_disk(1.5 * counts.bytes_needed(), folder, "Indexing the counts")
    totals, n_open = np.zeros((2, counts.shape[0]), dtype=np.int64)

    def turned(item: tuple[slice, sp.csr_matrix]) -> tuple[int, sp.csr_matrix]:
        rows, block = item
        totals[rows], n_open[rows] = block.sum(axis=1, dtype=np.int64).A1, block.getnnz(axis=1)
        values = block.data.astype(np.min_scalar_type(block.data.max(initial=0)))
        small = sp.csr_matrix((values, block.indices, block.indptr), block.shape)
        return rows.stop, small.T.tocsr()

    with atomic_path(folder) as partial, closing(Strips(counts.shape[1], folder.parent)) as strips:
        dtype = np.dtype(np.uint8)
        for done, strip in in_threads(turned, counts.blocks()):
            strips.add(strip)
            dtype = np.promote_types(dtype, strip.dtype)
            progress.advance(0.6 * done / counts.shape[0])
        partial.mkdir()
        sizes = np.diff(strips.offsets)
        np.savez(partial / "margins.npz", sizes=sizes, totals=totals, n_open=n_open)
        bands = (strips.rows(*span) for span in _spans(sizes, _BAND_BLOCKS * BLOCK_ENTRIES))
        entries, written = int(sizes.sum()), 0
        with (
            _array_file(partial / "values.npy", dtype, entries) as values,
            _array_file(partial / "cells.npy", np.dtype(np.int32), entries) as cells,
        ):
            for band in in_threads(lambda parts: sp.hstack(parts, format="csr"), bands):
                values.write(band.data.astype(dtype, copy=False).data)
                cells.write(band.indices.astype(np.int32, copy=False).data)
                written += band.nnz
                progress.advance(0.6 + 0.4 * written / max(entries, 1))


def _array_file(path: Path, dtype: np.dtype, length: int) -> IO[bytes]:
    """An .npy file that awaits its values."""
    file = path.open("wb")
    header = {"descr": dtype.str, "fortran_order": False, "shape": (length,)}
    np.lib.format.write_array_header_1_0(file, header)
    return file


def _spans(sizes: np.ndarray, entries: int) -> Iterator[tuple[int, int]]:
    """Runs of columns with about that many entries; for no columns, one empty run."""
    ends, start = np.cumsum(sizes), 0
    while start < len(ends):
        stop = min(
            int(np.searchsorted(ends, ends[start] + entries, "right")), start + BLOCK_COLUMNS
        )
        yield start, stop
        start = stop
    if not len(ends):
        yield 0, 0
