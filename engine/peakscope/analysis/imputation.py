"""Imputation: the Bernoulli decoder, for whichever peaks are asked for.

Training decodes only the selected peaks. So each peak's row of the decoder is fitted when it is
needed, to the run's embedding, which stays as it is. Nothing of size cells x peaks is kept.
"""

import numpy as np

from peakscope.analysis.groups import pattern
from peakscope.analysis.logistic import sigmoid
from peakscope.io.columns import Columns
from peakscope.progress import SILENT, Progress

_ITERATIONS = 8
_BLOCK_VALUES = 4_000_000
_PRIOR = 4.0  # the precision of a weight, where the embedding has a total variance of 1


class Decoder:
    """`cells` are the data set's rows that `embedding` covers."""

    def __init__(self, columns: Columns, cells: np.ndarray, embedding: np.ndarray) -> None:
        self._columns, self._cells = columns, cells
        depth = columns.n_open[cells] + 0.5
        self.offset = np.log(depth / depth.mean()).astype(np.float32)
        centred = embedding - np.average(embedding, axis=0, weights=depth)
        spread, axes = np.linalg.eigh((centred.T * depth) @ centred / depth.sum())
        scale = max(spread.sum(), 1e-12)
        self._spread = np.r_[1, spread.clip(min=0) / scale].astype(np.float32)[:, None]
        self._z = np.c_[np.ones(len(cells)), centred @ axes / scale**0.5].astype(np.float32)
        self._typical = depth.mean() / len(columns.sizes)

    def fit(self, peaks: np.ndarray, progress: Progress = SILENT) -> np.ndarray:
        """(1 + d, peaks): each peak's bias and weights."""
        width, parts = max(1, _BLOCK_VALUES // len(self._cells)), []
        for start in range(0, len(peaks), width):
            parts.append(self._fit(peaks[start : start + width]))
            progress.advance(min(1, (start + width) / len(peaks)))
        return np.hstack(parts)

    def chances(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """(cells, peaks): that each peak is open, were every cell sequenced to the mean depth."""
        return sigmoid(self._z[rows] @ weights)

    def binary(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Open where the chance is above both the peak's mean and a cell's."""
        sample = slice(None, None, 1 + len(self._cells) // 20_000)
        least = np.maximum(self.chances(weights, sample).mean(axis=0), self._typical)
        return self.chances(weights, rows) > least

    def raw(self, peaks: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(cells, peaks): 1 where there is a count."""
        return pattern(self._columns.take(peaks))[self._cells[rows]].toarray()

    def _fit(self, peaks: np.ndarray) -> np.ndarray:
        """By conjugate gradients, all peaks at once."""
        z, is_open = self._z, pattern(self._columns.take(peaks))[self._cells]
        seen = (is_open.T @ z).T
        share = (seen[0] + 0.5) / (len(z) + 1)
        penalty = np.r_[0, np.full(len(seen) - 1, _PRIOR)].astype(np.float32)[:, None]
        curvature = self._spread * (len(z) * share * (1 - share)) + penalty
        weights = np.zeros_like(seen)
        weights[0] = np.log(share / (1 - share))
        logits = self.offset[:, None] + weights[0]
        direction, before = np.zeros_like(seen), np.ones_like(share)
        for _ in range(_ITERATIONS):
            chance = sigmoid(logits)
            gradient = seen - z.T @ chance - penalty * weights
            slope = (gradient**2 / curvature).sum(axis=0)
            direction = gradient / curvature + direction * np.minimum(slope / before, 1)
            before, change = slope + 1e-12, z @ direction
            bend = np.einsum("cp,cp,cp->p", chance * (1 - chance), change, change)
            bend += (penalty * direction**2).sum(axis=0) + 1e-12
            step = (gradient * direction).sum(axis=0) / bend
            step /= np.maximum(np.abs(step) * np.abs(change).max(axis=0) / 2, 1)
            weights += step * direction
            logits += step * change
        return weights
