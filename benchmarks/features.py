"""The command line and the API, by size of data: `python -m benchmarks.features`."""

import gzip
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata
import pandas as pd
import pyarrow.csv
from anndata import AnnData

import peakscope
from benchmarks.common import publish, timed
from benchmarks.populations import SIZES, Size
from peakscope.genome.loci import parse_loci
from peakscope.prepare.layout import warm_up
from tests import planted, rwriter

_DENSE_VALUES = 100_000_000  # a larger dense table takes too long to write


def formats(data: AnnData, folder: Path) -> dict[str, Path]:
    files = {
        "Cell Ranger h5": planted.write_cellranger_h5(data, folder / "a.h5"),
        "matrix folder": planted.write_matrix_folder(data, folder / "mtx"),
        "fragments, unsorted": fragments_folder(data, folder / "fragments"),
        "h5mu": planted.write_h5mu(folder / "a.h5mu", data.obs, atac=data),
        "Seurat": rwriter.save(
            folder / "a.rds", rwriter.seurat(data), partial(gzip.compress, compresslevel=1)
        ),
    }
    if data.n_obs * data.n_vars <= _DENSE_VALUES:
        data.to_df().T.to_csv(files.setdefault("dense table", folder / "a.csv"))
    return files


def fragments_folder(data: AnnData, folder: Path) -> Path:
    """The peak list, and a fragment in its peak for each stored count, cell after cell."""
    folder.mkdir()
    loci = parse_loci(data.var_names)
    loci.to_csv(folder / "peaks.bed", sep="\t", header=False, index=False)
    peaks = pyarrow.Table.from_pandas(loci.astype({"chrom": str}), preserve_index=False)
    cells = pyarrow.array(data.obs_names)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with (folder / "fragments.tsv").open("wb") as file:
        for start in range(0, data.n_obs, 2_000):
            entries = data.X[start : start + 2_000].tocoo()
            rows = peaks.take(entries.col).append_column("cell", cells.take(start + entries.row))
            pyarrow.csv.write_csv(rows, file, options)
    return folder


def by_command(path: Path, reference: Path, others: dict[str, Path]) -> dict[str, float]:
    out = ["--out", path.with_name("out.h5ad"), "--force"]
    commands: dict[str, list[object]] = {
        "start (`--version`)": ["--version"],
        **{f"import {name}": ["import", f, *out] for name, f in ({"h5ad": path} | others).items()},
        "import, QC and doublets": ["import", path, "--qc", "--remove-doublets", *out],
        "cluster, with the UMAP": ["cluster", path, *out],
        "annotate, with the UMAP": [
            *("annotate", "--reference", reference, "--query", path, "--label-key", "cell_type"),
            *out,
        ],
    }
    return {
        name: timed([sys.executable, "-m", "peakscope", *map(str, arguments)])[0]
        for name, arguments in commands.items()
    }


def by_call(path: Path, reference: Path) -> dict[str, float]:
    """In a process that has done its imports."""
    data, known, times = anndata.read_h5ad(path), anndata.read_h5ad(reference), {}
    calls: dict[str, Callable[[], object]] = {
        "`read`": lambda: peakscope.read(path),
        "`cluster`": lambda: peakscope.cluster(data, umap=False),
        "`annotate`": lambda: peakscope.annotate(known, data, label_key="cell_type", umap=False),
    }
    for name, call in calls.items():
        started = time.perf_counter()
        call()
        times[f"API: {name}"] = time.perf_counter() - started
    return times


def measured(size: Size) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, reference = size.written(folder), Size(1_000, size.peaks).written(folder, seed=1)
        others = formats(anndata.read_h5ad(path), folder)
        return by_command(path, reference, others) | by_call(path, reference)


if __name__ == "__main__":
    warm_up()
    table = pd.DataFrame({str(size): measured(size) for size in SIZES})
    growth = (table.iloc[:, 2] / table.iloc[:, 1]).rename("tenfold cells cost")
    shown = table.join(growth).map("{:.1f}".format, na_action="ignore").fillna("")
    publish("features", shown)
