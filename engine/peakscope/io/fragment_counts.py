"""Counting a store's insertions into loci, as Cell Ranger does: each end of a fragment is one."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from peakscope.io.counts import Counts
from peakscope.io.fragment_store import FragmentStore
from peakscope.io.strips import Strips
from peakscope.progress import SILENT, Progress


def count_insertions(
    store: FragmentStore, loci: pd.DataFrame, progress: Progress = SILENT
) -> Counts:
    """Cells by loci, which may overlap and be in any order. The counts lie in a temporary file."""
    starts, ends = store.on_axis(loci)
    # The loci's edges cut the axis into segments, each wholly inside or outside any locus.
    edges = np.unique(np.concatenate([starts, ends]))
    first, last = (np.searchsorted(edges, side, "right") for side in (starts, ends))
    offsets = np.append(0, np.cumsum(last - first))
    segments = np.arange(offsets[-1]) + (first - offsets[:-1]).repeat(last - first)
    arrays = np.ones(len(segments), np.int32), segments, offsets
    holders = sp.csr_matrix(arrays, (len(loci), len(edges) + 1)).T.tocsr()
    is_held = np.diff(holders.indptr) > 0

    strips = Strips(len(store.totals))  # by stretch of the genome; the counts are their sum
    for chunk in store.chunks(progress):
        positions, cells = chunk.ends()
        segment = np.searchsorted(edges, positions, "right")
        held = is_held[segment]
        entries = np.ones(held.sum(), np.int32), (cells[held], segment[held])
        strip = sp.csr_matrix(entries, (len(store.totals), len(edges) + 1)) @ holders
        strips.add(strip.sorted_indices())

    def read(start: int, stop: int) -> sp.csr_matrix:
        side_by_side = sp.hstack(strips.rows(start, stop), format="csr")
        arrays = side_by_side.data, side_by_side.indices % len(loci), side_by_side.indptr
        return sp.csr_matrix(arrays, (stop - start, len(loci)))

    return Counts(read, strips.offsets, len(loci))
