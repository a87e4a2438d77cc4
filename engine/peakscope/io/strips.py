"""Sparse matrices set down on disk one by one, and read back a few rows of all at a time."""

import tempfile
import weakref
from pathlib import Path

import numpy as np
import scipy.sparse as sp


class Strips:
    """Each has `n_rows`. They lie in a nameless file, in `folder` or among the system's."""

    def __init__(self, n_rows: int, folder: Path | None = None) -> None:
        self.offsets = np.zeros(n_rows + 1, dtype=np.int64)
        """The entries before each row, in all strips together."""
        self._strips: list[tuple[int, int, np.dtype, int]] = []
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)

    def add(self, strip: sp.csr_matrix) -> None:
        self.offsets += strip.indptr
        self._strips.append((self._file.tell(), strip.nnz, strip.dtype, strip.shape[1]))
        for array in (strip.indptr, strip.indices):
            self._file.write(array.astype(np.int32, copy=False).data)
        self._file.write(strip.data.data)

    def rows(self, start: int, stop: int) -> list[sp.csr_matrix]:
        parts = []
        for at, entries, dtype, width in self._strips:
            offsets = self._read(at, np.dtype(np.int32), start, stop + 1)
            at, first, last = at + 4 * len(self.offsets), int(offsets[0]), int(offsets[-1])
            indices = self._read(at, np.dtype(np.int32), first, last)
            values = self._read(at + 4 * entries, dtype, first, last)
            parts.append(sp.csr_matrix((values, indices, offsets - first), (stop - start, width)))
        return parts

    def _read(self, at: int, dtype: np.dtype, first: int, last: int) -> np.ndarray:
        self._file.seek(at + first * dtype.itemsize)
        self._file.readinto((values := np.empty(last - first, dtype)).data)
        return values
