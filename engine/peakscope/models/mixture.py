"""Clusters of an embedding: a Gaussian mixture whose components share one covariance."""

from dataclasses import dataclass

import torch
from torch import Tensor

from peakscope.prepare.kmeans import assign, kmeans

_ITERATIONS = 40
# Added to the covariance, as a share of its mean variance, so that thin directions do not
# dominate. Near 1, overlapping clusters start to swallow each other.
_RIDGE = 0.4


@dataclass(frozen=True)
class Mixture:
    means: Tensor  # (k, d)
    precision: Tensor  # (d, d)
    shares: Tensor  # (k,)

    def scores(self, points: Tensor) -> Tensor:
        """(points, k) log-probabilities, up to a constant for each point."""
        slopes = self.means @ self.precision
        return torch.addmm(
            self.shares.log() - (slopes * self.means).sum(dim=1) / 2, points, slopes.T
        )

    def memberships(self, points: Tensor) -> Tensor:
        scores = self.scores(points)
        # Clamped, since probabilities too small for a normal float slow the processor down.
        return (scores - scores.amax(dim=1, keepdim=True)).clamp(min=-30).softmax(dim=1)

    def labels(self, points: Tensor) -> Tensor:
        """Each point's cluster, numbered from the largest. No cluster is left empty."""
        scores = self.scores(points)
        best, labels = scores.max(dim=1)
        k = len(self.means)
        for empty in (labels.bincount(minlength=k) == 0).nonzero().flatten():
            can_leave = labels.bincount(minlength=k)[labels] > 1
            labels[torch.where(can_leave, scores[:, empty] - best, -torch.inf).argmax()] = empty
        return labels.bincount(minlength=k).argsort(descending=True, stable=True).argsort()[labels]


def from_kmeans(points: Tensor, k: int, seed: int) -> Mixture:
    """For an embedding without bounds, where merging would give clusters to single outliers."""
    centres = kmeans(points, k, torch.Generator().manual_seed(seed))
    return refine(points, torch.eye(k)[assign(points, centres)[:, 0]])


def refine(points: Tensor, members: Tensor, iterations: int = _ITERATIONS) -> Mixture:
    """Expectation-maximisation from (points, k) memberships."""
    n, d = points.shape
    scatter = points.T @ points / n
    floor = 1e-4 * scatter.trace() / d + 1e-9  # for identical cells, and rounding
    for _ in range(iterations):
        sizes = members.sum(dim=0) + 1e-6
        means = members.T @ points / sizes[:, None]
        within = scatter - means.T @ (means * sizes[:, None]) / n
        ridge = torch.eye(d) * (_RIDGE * within.trace() / d + floor)
        mixture = Mixture(means, torch.linalg.inv(within + ridge), sizes / n)
        members = mixture.memberships(points)
    return mixture
