"""A spectral summary of all peaks: what the fast encoders read in place of the counts.

The similarity of two cells is a weighted count of the peaks open in both. A cell's
similarity to itself is left out: in sparse data it is nearly all noise, and it would
otherwise outweigh the differences between types.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from peakscope.prepare.peaks import OpenMatrix
from peakscope.progress import SILENT, Progress

DIMENSIONS = 30
_KRYLOV_DEPTH = 8
_WATCHED = 4  # passes, after which little changes
_NOISE_SHARE = 0.7  # of the last eigenvalue, taken off them all
_OWN_SHARE = 0.1  # of a cell's own position, when averaged with its neighbours'
_ANCHOR = 0.5  # the constant coordinate, relative to a typical cell's length


class Similarity:
    """The cells-by-cells similarity, as a product that is never formed. Memory: cells + peaks."""

    def __init__(
        self, matrix: OpenMatrix, emphasis: Tensor | float = 1.0, dimensions: int = DIMENSIONS
    ) -> None:
        self._matrix, self._dimensions = matrix, dimensions
        self.n_open = n_open = matrix.transposed_times(torch.ones(matrix.shape[0], 1))
        self._peak_weight = emphasis / (n_open + n_open.mean() / 2)  # rare peaks say more
        length = matrix.times(self._peak_weight)
        cosine = torch.where(length > 0, length.rsqrt(), 0)
        degree = cosine * self._shared(cosine) - 1
        degree = degree.clamp(min=max(0.1 * float(degree.mean()), 1e-3))
        trust = (length / length.mean()) ** 0.25  # deep cells are less noisy
        self._scale = cosine * trust / degree.sqrt()
        self._diagonal = self._scale**2 * length
        # What every cell shares, scaled by its depth: the direction to centre along.
        self._common = normalize(self._scale * self._shared(cosine * trust**2), dim=0)

    def basis(
        self, progress: Progress = SILENT, watch: Callable[[Tensor], None] | None = None
    ) -> Tensor:
        """Each cell on a unit sphere of `dimensions` + 1 coordinates, by block Lanczos.

        `watch` is given the rougher answer of each of the first passes.
        """
        n_cells = self._matrix.shape[0]
        width = min(self._dimensions + 2, n_cells)
        block = torch.randn(n_cells, width, generator=torch.Generator().manual_seed(0))
        span = torch.empty(_KRYLOV_DEPTH * width, n_cells)  # a direction in each row
        within = torch.zeros(len(span), len(span))  # the similarity, between those directions
        for step in range(_KRYLOV_DEPTH):
            progress.advance(step / _KRYLOV_DEPTH)
            start, stop = step * width, (step + 1) * width
            if watch and 0 < step <= _WATCHED:
                watch(self._best_within(span[:start], within[:start, :start]))
            for earlier in span[:start].split(width):
                block = block - earlier.T @ (earlier @ block)
            span[start:stop] = torch.linalg.qr(block).Q.T
            block = self._times(span[start:stop].T)
            within[:stop, start:stop] = span[:stop] @ block
            within[start:stop, :start] = within[:start, start:stop].T
        return self._best_within(span, within)

    def _best_within(self, span: Tensor, within: Tensor) -> Tensor:
        # With few cells the blocks run out of new directions, so the span is whitened again.
        whiten = _inverse_root(span @ span.T)
        values, vectors = torch.linalg.eigh(whiten.T @ within @ whiten)
        values, vectors = values.flip(0)[: self._dimensions], vectors.flip(1)[:, : self._dimensions]
        strength = (values - _NOISE_SHARE * values[-1].clamp(min=0)).clamp(min=0).sqrt()
        return self._on_sphere(span.T @ (whiten @ vectors * strength))

    def refit(self, embedding: Tensor, neighbors: Tensor) -> Tensor:
        """Learn each peak's weights from the cells' neighbourhoods, and read the cells anew.

        Averaging over neighbours removes noise from the targets, so the weights, and the
        positions that each cell's own peaks then give it, are sharper than the basis.
        """
        weighted = torch.cat([self._common, self._common * embedding], dim=1)  # by depth
        sums = embedding_bag(neighbors[:, 1:], weighted, mode="sum")
        around = sums[:, 1:] / sums[:, :1].clamp(min=1e-12)
        smooth = _OWN_SHARE * embedding + (1 - _OWN_SHARE) * around
        targets = self._centred(self._common * smooth)
        image = self._times(targets)
        return self._on_sphere(image @ _inverse_root(targets.T @ image)[:, -self._dimensions :])

    def peak_weights(self, embedding: Tensor) -> Tensor:
        """(peaks, d): how each peak, once normalised, moves a cell along each coordinate."""
        return self._peak_weight.sqrt() * self._matrix.transposed_times(self._targets(embedding))

    def signal(self, embedding: Tensor) -> Tensor:
        """(peaks, 1): how alike the cells that open a peak are, where chance gives about 1."""
        targets = self._targets(embedding)
        found = self._matrix.transposed_times(targets).square().sum(dim=1, keepdim=True)
        chance = self._matrix.transposed_times(targets.square().sum(dim=1, keepdim=True))
        return (found / chance.clamp(min=1e-30)).clamp(min=1e-3)

    def _targets(self, embedding: Tensor) -> Tensor:
        return self._scale * self._centred(self._common * embedding)

    def _shared(self, by_cell: Tensor) -> Tensor:
        return self._matrix.times(self._peak_weight * self._matrix.transposed_times(by_cell))

    def _times(self, by_cell: Tensor) -> Tensor:
        by_cell = self._centred(by_cell)
        image = self._scale * self._shared(self._scale * by_cell) - self._diagonal * by_cell
        return self._centred(image)

    def _centred(self, by_cell: Tensor) -> Tensor:
        return by_cell - self._common @ (self._common.T @ by_cell)

    def _on_sphere(self, coordinates: Tensor) -> Tensor:
        """Divide out depth. The constant coordinate keeps cells near the average together."""
        coordinates = coordinates / self._common.clamp(min=1e-12)
        # An eigenvector's sign follows rounding, and training would follow the sign.
        coordinates = torch.where(coordinates.pow(3).sum(dim=0) < 0, -coordinates, coordinates)
        typical = coordinates.norm(dim=1).median().clamp(min=1e-6)
        anchor = torch.full((len(coordinates), 1), _ANCHOR)
        return normalize(torch.cat([coordinates / typical, anchor], dim=1))


def _inverse_root(gram: Tensor) -> Tensor:
    """Columns that whiten `gram`, weakest first; directions that it lacks become zero."""
    values, vectors = torch.linalg.eigh(gram)
    present = values > 1e-4 * values[-1].clamp(min=1e-12)
    return vectors * torch.where(present, values.clamp(min=1e-3 * float(values[-1])).rsqrt(), 0)
