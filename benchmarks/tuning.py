"""Ablations, baselines and the label-free advice: `python -m benchmarks.tuning`."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.common import SETS, load, publish
from peakscope.analysis.stability import FIT, STABILITY
from peakscope.io.counts import Counts
from peakscope.pipelines.cluster import cluster
from peakscope.pipelines.stages import Stages
from peakscope.progress import SILENT
from peakscope.settings import ClusterSettings
from peakscope.workspace.sweeping import run_sweep, sweep_in

SEEDS = 3
CHANGES: list[dict[str, Any]] = [
    {},
    *({"decoder": name} for name in ("multinomial", "negative-multinomial", "zinb")),
    *({"graph": name} for name in ("pca", "shared", "ppmi", "identity")),
    {"layers": "linear"},
    {"hidden": 32},
    {"latent": 10},
    *(
        {"model": m, "partition": p}
        for m in ("lsi", "pca", "spectral")
        for p in ("leiden", "kmeans")
    ),
]


def ablations() -> pd.DataFrame:
    columns = {}
    for name in SETS:
        data, cells = load(name)
        counts, types, found = Counts.from_matrix(data.X), cells["cell_type"], {}
        with tempfile.TemporaryDirectory() as cache:
            for change in CHANGES:
                chosen = (
                    ClusterSettings(clusters=types.nunique(), seed=s, **change)
                    for s in range(SEEDS)
                )
                runs = (cluster(counts, s, Stages(SILENT, Path(cache)), umap=False) for s in chosen)
                title = ", ".join(f"{k} {v}" for k, v in change.items()) or "defaults"
                found[title] = np.mean([adjusted_rand_score(types, run.labels) for run in runs])
        columns[name] = found
    table = pd.DataFrame(columns)
    return table.assign(mean=table.mean(axis=1))


def advice(folder: Path) -> pd.DataFrame:
    rows = []
    for name in SETS:
        data, cells = load(name)
        types, file = cells["cell_type"].astype("category"), folder / f"{name}.h5ad"
        data.write_h5ad(file)
        k = types.nunique()
        sweeps: dict[str, tuple[dict[str, Any], dict[str, list[Any]]]] = {
            "K": ({"clusters": k}, {"neighbors": [5, 10, 15, 25, 40]}),
            "graph weight": ({"clusters": k}, {"weight_graph": [0, 10, 60]}),
            "number of clusters": (
                {},
                {"clusters": [max(2, round(k * x)) for x in (0.5, 0.75, 1, 1.5, 2)]},
            ),
        }
        for what, (settings, grid) in sweeps.items():
            run_sweep(sweep := sweep_in(folder / name, file, settings, grid, SEEDS, SILENT))
            means = sweep.table(types).groupby("point")[["ARI", FIT, STABILITY]].mean()
            ari, ranks = means["ARI"], means.corr("spearman")["ARI"]
            rows.append(
                {
                    "sweep": what,
                    "following the advice": ari[sweep.advice().point],
                    "defaults": ari[sweep.plan.current],
                    "the grid's mean": ari.mean(),
                    "its best": ari.max(),
                    "likelihood": ranks[FIT],
                    "stability": ranks[STABILITY],
                }
            )
    table = pd.DataFrame(rows).groupby("sweep", sort=False).mean()
    return pd.concat([table, table.mean().to_frame("mean").T])


if __name__ == "__main__":
    if "advice" not in sys.argv:
        publish("ablations", ablations())
    if "ablations" not in sys.argv:
        with tempfile.TemporaryDirectory() as scratch:
            publish("advice", advice(Path(scratch)), "validation")
