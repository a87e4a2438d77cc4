"""The Regulation page's slow results, kept in a data set's `derived` folder."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from peakscope.analysis.deviations import components
from peakscope.pipelines.plan import MAP, map_plan
from peakscope.progress import Progress
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.derived import derived_path, deriving
from peakscope.workspace.jobs import Job


def result_name(kind: str, *inputs: str) -> str:
    """`inputs` are the ids of all that it is made from, beside the data set."""
    return (
        f"{kind}-{hashlib.sha256(repr((version('peakscope'), inputs)).encode()).hexdigest()[:16]}"
    )


def stored(dataset: Dataset, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """Where the disk is full or read-only, it is computed each time."""
    path = _path(dataset, name)
    try:
        values = np.load(path)
    except FileNotFoundError:
        values = compute()
        with suppress(OSError), deriving(path) as partial:
            np.save(partial, values)
    else:
        with suppress(OSError):
            os.utime(path)  # what is used is dropped last
    return values


def deviation_map(dataset: Dataset, name: str) -> np.ndarray | None:
    """(cells, 2), NaN for a cell without deviations; None until `map_deviations` has run."""
    path = _path(dataset, f"{name}-map")
    return np.load(path) if path.exists() else None


def map_deviations(job: Job, progress: Progress) -> None:
    """The request names deviations that are stored."""
    import torch

    from peakscope.prepare.layout import umap_layout

    dataset, name = job.project.dataset(str(job.request.dataset)), job.request.name
    z = np.load(_path(dataset, name))
    progress.plan(map_plan(len(z)))
    progress.stage(MAP)
    points, is_known = np.full((len(z), 2), np.nan, dtype=np.float32), ~np.isnan(z[:, 0])
    points[is_known] = umap_layout(torch.from_numpy(components(z[is_known])), seed=0)
    with deriving(_path(dataset, f"{name}-map")) as partial:
        np.save(partial, points)


def _path(dataset: Dataset, name: str) -> Path:
    return derived_path(dataset, f"{name}.npy")
