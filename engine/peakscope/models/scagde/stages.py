"""What each stage of scAGDE computes: arrays in, arrays out."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np
import torch
from torch import from_numpy

from peakscope.models.merging import choose_count, fit_mixture
from peakscope.models.mixture import from_kmeans, refine
from peakscope.models.scagde.model import FullBatchModel, MinibatchModel, Model, scaled
from peakscope.models.training import Arrays, device, load_weights, train, weights_of
from peakscope.prepare.cores import threads_for
from peakscope.prepare.graphs import other_graph
from peakscope.prepare.harmony import Batches, harmonised
from peakscope.prepare.neighbors import nearest
from peakscope.prepare.peaks import OpenMatrix
from peakscope.prepare.spectral import DIMENSIONS, Similarity
from peakscope.progress import Progress
from peakscope.settings import ClusterSettings

LOSS = "loss."
"""The prefix of a training stage's loss curves."""

_BETA = 0.5  # the KL weight of the first autoencoder
_SNAPSHOTS = {"spectral": 5, "peaks": 20}  # of importance, over the first autoencoder's training
_RANKING_PEAKS = 10_000  # that the fast first autoencoder decodes
_TRAINING_CELLS = 30_000  # that the fast models decode; all cells are encoded
_TRAINING_ENTRIES = 100_000_000
_PREVIEW_CELLS = 1_000


class Scagde:
    """The matrix is read only when a stage needs it, so cached stages cost nothing."""

    def __init__(
        self,
        matrix: OpenMatrix,
        settings: ClusterSettings,
        progress: Progress,
        batches: Batches | None = None,
    ) -> None:
        self.matrix, self.s, self.progress, self.batches = matrix, settings, progress, batches
        self.is_spectral = settings.encoder == "spectral"

    @cached_property
    def similarity(self) -> Similarity:
        return Similarity(self.matrix, dimensions=self.s.latent or DIMENSIONS)

    def summarise(self, *, history: bool = False) -> Arrays:
        """What the spectral encoder reads; with `history`, also the importance after each pass."""
        if not self.is_spectral:
            return {}
        passes = [np.empty((0, self.matrix.shape[1]), dtype=np.float32)]

        def watch(rough: torch.Tensor) -> None:
            passes.append(scaled(self.similarity.peak_weights(rough).square().sum(dim=1))[None])

        features = self.similarity.basis(self.progress, watch if history else None)
        return {
            "passes": np.vstack(passes),
            "features": features.numpy(),
            "peak_weights": self.similarity.peak_weights(features).numpy(),
            "depth": self.matrix.times(torch.ones(self.matrix.shape[1], 1))[:, 0].numpy(),
        }

    def rank(self, summary: Arrays) -> Arrays:
        """Train the first autoencoder, for a first embedding and each peak's importance."""
        peaks = torch.randperm(self.matrix.shape[1]).numpy()
        steps = self.s.autoencoder_steps
        summary = dict(summary)
        snapshots = list(summary.pop("passes", ()))
        marks = np.unique(np.linspace(0, steps, _SNAPSHOTS[self.s.encoder]).round().astype(int))
        moments = np.r_[np.arange(-len(snapshots), 0), marks]

        model = self._model(summary, peaks[:_RANKING_PEAKS] if self.is_spectral else np.sort(peaks))

        def watch(step: int) -> None:
            if step in marks:
                snapshots.append(model.importance())

        with self._threads():
            result = self._train(model, steps, {"bernoulli": 1.0, "kl": _BETA}, watch)
        watch(steps)
        return result | {"importance": np.stack(snapshots), "importance_steps": moments}

    def link(self, summary: Arrays, ranked: Arrays) -> Arrays:
        """Build the graph, and with it what the GCN reads."""
        if self.s.graph == "autoencoder":
            neighbors = nearest(self._corrected(from_numpy(ranked["embedding"])), self.s.neighbors)
        else:
            neighbors = other_graph(self.s.graph, self.matrix, self.s.neighbors)
        if not self.is_spectral:
            return {"neighbors": neighbors.numpy()}
        features = from_numpy(summary["features"])
        if self.s.layers == "gcn":
            features = self.similarity.refit(features, neighbors)
        inputs = self._corrected(features).numpy()  # read from the counts, they hold the batches
        return {"neighbors": neighbors.numpy(), "features": inputs, "depth": summary["depth"]}

    def pretrain(self, ranked: Arrays, linked: Arrays) -> Arrays:
        """Select the peaks and train the GCN without the clustering losses."""
        best = np.argsort(-ranked["importance"][-1], kind="stable")[: self.s.peaks]
        peaks = best[torch.randperm(len(best)).numpy()]
        with self._threads():
            model = self._model(linked, peaks)
            return self._train(model, self.s.pretrain_steps, self._weights()) | {"peaks": peaks}

    def tighten(self, linked: Arrays, pretrained: Arrays) -> Arrays:
        """Train on with the clustering losses, and label the cells."""
        with self._threads():
            return self._tightened(linked, pretrained)

    def _threads(self) -> AbstractContextManager[None]:
        """The paper's steps are large, however few the cells."""
        return threads_for(self.matrix.shape[0]) if self.is_spectral else nullcontext()

    def _tightened(self, linked: Arrays, pretrained: Arrays) -> Arrays:
        z = self._corrected(from_numpy(pretrained["embedding"]))
        k = self.s.clusters or choose_count(z, self.s.seed)
        mixture = (fit_mixture if self.is_spectral else from_kmeans)(z, k, self.s.seed)
        result = {name: array for name, array in pretrained.items() if not name.startswith(LOSS)}
        if self.s.weight_cluster > 0 and k > 1:
            model = self._model(linked, pretrained["peaks"])
            load_weights(model, pretrained)
            model.start_clustering(z, mixture)
            result = self._train(model, self.s.cluster_steps, self._weights())
            members, z = mixture.memberships(z), self._corrected(from_numpy(result["embedding"]))
            # The paper's thousands of steps move cells too far for the first mixture to follow.
            mixture = refine(z, members) if self.is_spectral else from_kmeans(z, k, self.s.seed)
        return result | {"embedding": z.numpy(), "labels": mixture.labels(z).numpy()}

    def _corrected(self, z: torch.Tensor) -> torch.Tensor:
        return harmonised(z, self.batches)

    def _weights(self) -> dict[str, float]:
        s = self.s
        clustering = dict.fromkeys(("soft", "hard"), s.weight_cluster)
        return {
            "graph": s.weight_graph,
            "kl": s.weight_kl,
            "bernoulli": s.weight_bernoulli,
        } | clustering

    def _model(self, inputs: Arrays, peaks: np.ndarray) -> Model:
        n_cells = self.matrix.shape[0]
        tensors = {name: from_numpy(array) for name, array in inputs.items()}
        if not self.is_spectral:
            return FullBatchModel(
                self.matrix.take(np.arange(n_cells), peaks), self.s, **tensors
            ).to(device())
        limit = min(_TRAINING_CELLS, int(_TRAINING_ENTRIES / inputs["depth"].mean()))
        cells = torch.randperm(n_cells)[:limit].sort().values
        return MinibatchModel(self.matrix.take(cells.numpy(), peaks), self.s, cells, **tensors).to(
            device()
        )

    def _train(
        self,
        model: Model,
        steps: int,
        weights: dict[str, float],
        watch: Callable[[int], None] = lambda step: None,
    ) -> Arrays:
        def losses(step: int) -> dict[str, torch.Tensor]:
            watch(step)
            return model.losses(step, step / steps)

        n_cells = self.matrix.shape[0]
        shown = torch.arange(0, n_cells, -(-n_cells // _PREVIEW_CELLS))
        curves = train(
            model,
            losses,
            {name: weight * model.scales[name] for name, weight in weights.items()},
            model.schedule(steps, self.s.learning_rate),
            self.progress,
            lambda: model.encoder.embed(shown).numpy(),
        )
        return {
            "embedding": model.encoder.embed().numpy(),
            **{LOSS + name: curve for name, curve in curves.items()},
            **weights_of(model),
        }
