"""What the exploring pages read: counts by column, and a run's imputed values."""

from pathlib import Path

import h5py
import numpy as np
from filelock import FileLock

from peakscope.analysis.imputation import Decoder
from peakscope.io import h5ad
from peakscope.io.columns import Columns, write_columns
from peakscope.io.files import remove_folder
from peakscope.pipelines.plan import MAP, map_plan
from peakscope.progress import SILENT, Progress
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.derived import derived_path, deriving
from peakscope.workspace.jobs import Job
from peakscope.workspace.runs import Run, required_run

FIT = "Imputing a sample of the peaks"


def peak_columns(dataset: Dataset, progress: Progress = SILENT) -> Columns:
    return _columns(derived_path(dataset, "peaks"), dataset.folder / "counts.h5ad", progress)


def rna_columns(dataset: Dataset, progress: Progress = SILENT) -> Columns:
    assert dataset.rna_path
    folder = derived_path(dataset, f"rna-{dataset.rna_path.stat().st_mtime_ns}")
    for other in folder.parent.glob("rna-*"):
        if other.is_dir() and other != folder:  # of RNA that has been replaced
            remove_folder(other)
    return _columns(folder, dataset.rna_path, progress)


def _columns(folder: Path, path: Path, progress: Progress) -> Columns:
    """Written if it is missing, as in a project from an archive."""
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with FileLock(folder.with_suffix(".lock")), h5py.File(path) as file:
            if not folder.exists():  # unless another tab held the lock to write it
                write_columns(h5ad.from_file(file).counts, folder, progress)
    return Columns.load(folder)


def decoder_of(run: Run, columns: Columns) -> Decoder:
    result = run.result()
    return Decoder(columns, np.flatnonzero(run.mask()), result.embedding[result.shown])


def imputed_map_path(run: Run) -> Path:
    """The sampled `peaks`, their decoder `weights` and the `umap`, once `map_imputed` has run."""
    return derived_path(run.dataset, f"imputed-{run.id}.npz")


def map_imputed(job: Job, progress: Progress) -> None:
    import torch

    from peakscope.analysis.recovery import components, sample_of_peaks
    from peakscope.prepare.layout import umap_layout

    run = required_run(job.project.dataset(str(job.request.dataset)), job.request.run)
    n_cells, columns = int(run.mask().sum()), peak_columns(run.dataset)
    progress.plan({FIT: 2.0} | map_plan(n_cells))
    progress.stage(FIT)
    decoder, peaks = decoder_of(run, columns), sample_of_peaks(columns.sizes, n_cells)
    weights = decoder.fit(peaks, progress)
    progress.stage(MAP)
    umap = umap_layout(torch.from_numpy(components(decoder, weights)), seed=0)
    with deriving(imputed_map_path(run)) as partial:
        np.savez(partial, peaks=peaks, weights=weights, umap=umap)
