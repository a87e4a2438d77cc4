"""ARI on the six labelled sets: `python -m benchmarks.accuracy [--no-peers | --presets]`."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

from benchmarks.common import SETS, load, peer, publish, timed
from benchmarks.plots import bars
from peakscope.io.counts import Counts
from peakscope.models.merging import fit_mixture
from peakscope.models.training import Arrays
from peakscope.pipelines import plan
from peakscope.pipelines.cluster import cluster
from peakscope.pipelines.stages import Stages
from peakscope.progress import SILENT
from peakscope.settings import ClusterSettings

SEEDS = (0, 1, 2)
DEFAULT = "**Peakscope**"
# Embeddings on the way to the result, each clustered as the result is.
STARTS = {
    "start: spectral summary": (plan.SUMMARISE, "features"),
    "start: first autoencoder": (plan.RANK, "embedding"),
    "start: the GCN's input, untrained": (plan.LINK, "features"),
    "without the clustering losses": (plan.PRETRAIN, "embedding"),
}


class Watched(Stages):
    def __init__(self, cache: Path) -> None:
        super().__init__(SILENT, cache)
        self.seen: dict[str, Arrays] = {}

    def run(self, name: str, settings: Mapping[str, Any], compute: Callable[[], Arrays]) -> Arrays:
        self.seen[name] = super().run(name, settings, compute)
        return self.seen[name]


def ours(data: AnnData, k: int, seed: int, cache: Path) -> dict[str, np.ndarray]:
    counts, stages = Counts.from_matrix(data.X), Watched(cache)
    found = {
        DEFAULT: cluster(counts, ClusterSettings(clusters=k, seed=seed), stages, umap=False).labels
    }
    for name, (stage, key) in STARTS.items():
        z = torch.from_numpy(stages.seen[stage][key])
        found[name] = fit_mixture(z, k, seed).labels(z).numpy()
    automatic = cluster(counts, ClusterSettings(seed=seed), Stages(SILENT, cache), umap=False)
    return found | {"Peakscope, count automatic": automatic.labels}


def snapatac2(data: AnnData, k: int | None = None, seeds: int = len(SEEDS)) -> list[list[str]]:
    clusters = (k, seeds) if k else ()
    with tempfile.TemporaryDirectory() as folder:
        data.write_h5ad(counts := Path(folder, "counts.h5ad"))
        timed(peer("run_snapatac2.py", counts, labels := Path(folder, "labels.json"), *clusters))
        return json.loads(labels.read_text())


def scores(*, peers: bool, seeds: tuple[int, ...] = SEEDS) -> pd.DataFrame:
    """Methods by data sets: the mean over seeds."""
    rows = []
    for name in SETS:
        data, cells = load(name)
        k = cells["cell_type"].nunique()
        with tempfile.TemporaryDirectory() as cache:
            found: list[tuple[str, Any]] = [
                pair for seed in seeds for pair in ours(data, k, seed, Path(cache)).items()
            ]
        if peers:
            found += [("SnapATAC2", labels) for labels in snapatac2(data, k)]
            found += [("SnapATAC2, count automatic", labels) for labels in snapatac2(data)]
        rows += [(method, name, adjusted_rand_score(cells["cell_type"], y)) for method, y in found]
    each = pd.DataFrame(rows, columns=["method", "set", "ARI"])
    table = each.pivot_table("ARI", index="method", columns="set", sort=False)
    return table.assign(mean=table.mean(axis=1))


def over_ten_seeds() -> pd.DataFrame:
    """Three seeds can all fall on one side of a near tie."""
    found: dict[str, list[float]] = {}
    for name in SETS:
        data, cells = load(name)
        counts, types = Counts.from_matrix(data.X), cells["cell_type"]
        with tempfile.TemporaryDirectory() as cache:
            for seed in range(10):
                settings = ClusterSettings(clusters=types.nunique(), seed=seed)
                labels = cluster(counts, settings, Stages(SILENT, Path(cache)), umap=False).labels
                found.setdefault(name, []).append(adjusted_rand_score(types, labels))
    table = pd.DataFrame(found).agg(["mean", "std"])
    table.index = ["Peakscope, seeds 0 to 9", "their standard deviation"]
    return table.assign(mean=table.mean(axis=1))


def presets(name: str = "leukemia") -> pd.DataFrame:
    """On the smallest set, since `paper` takes hours on the others."""
    (data, cells), rows = load(name), {}
    for preset in ("fast", "paper"):
        settings = ClusterSettings(preset=preset, clusters=cells["cell_type"].nunique())
        started = time.process_time()
        found = cluster(Counts.from_matrix(data.X), settings, Stages(SILENT), umap=False)
        rows[f"`{preset}`"] = {
            f"ARI on `{name}`, seed 0": adjusted_rand_score(cells["cell_type"], found.labels),
            "processor time": f"{time.process_time() - started:,.0f} s",
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    if "--no-peers" in sys.argv:
        print(scores(peers=False).round(3).to_string())
    elif "--presets" in sys.argv:
        publish("presets", presets())
    else:
        publish("accuracy", table := pd.concat([scores(peers=True), over_ten_seeds()]))
        shown = [DEFAULT, *(row for row in table.index if "automatic" in row or row == "SnapATAC2")]
        bars("accuracy", table.loc[shown].rename({DEFAULT: "Peakscope"}).T, "ARI")
