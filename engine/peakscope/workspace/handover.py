"""A run in the forms that Loupe Browser and Signac read."""

import gzip
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from peakscope.analysis.cell_columns import donor_column
from peakscope.errors import InputError
from peakscope.genome.loci import COLUMNS
from peakscope.io.counts import Counts
from peakscope.io.tables import to_bed, to_csv
from peakscope.workspace.exports import cell_table, group_table
from peakscope.workspace.runs import Run

SIGNAC = """\
library(Signac); library(Seurat); library(GenomicRanges)
peaks <- read.delim("peaks.bed", header = FALSE)
cells <- read.csv("cells.csv", row.names = 1, check.names = FALSE,
                  colClasses = c(cell = "character"))
counts <- as(Matrix::readMM(gzfile("matrix.mtx.gz")), "CsparseMatrix")
colnames(counts) <- rownames(cells)
ranges <- GRanges(peaks$V1, IRanges(peaks$V2 + 1, peaks$V3))
assay <- CreateChromatinAssay(counts, ranges = ranges, min.cells = -1, min.features = -1)
atac <- CreateSeuratObject(assay, assay = "peaks", meta.data = cells)
atac[["umap"]] <- CreateDimReducObject(as.matrix(cells[c("UMAP_1", "UMAP_2")]),
                                       key = "UMAP_", assay = "peaks")
"""


def loupe_files(run: Run) -> dict[str, bytes]:
    """By original barcode. Samples that were merged at import each get a pair of their own."""
    cells, groups = run.dataset.cells()[run.mask()], group_table(run)
    points = pd.DataFrame(run.layout()[run.result().shown], columns=["UMAP-1", "UMAP-2"])
    barcodes = pd.Index(cells.get("barcode", cells.index), name="Barcode")
    parts = {"": np.arange(len(cells))}
    if not barcodes.equals(cells.index):
        sample = donor_column(cells.columns)
        by = (
            cells[sample].astype(str)
            if sample
            else cells.index.str.partition("#").get_level_values(0)
        )
        found = cells.groupby(np.asarray(by)).indices.items()
        parts = {
            f"{n}_{re.sub(r'[^A-Za-z0-9-]+', '_', name)}_": rows
            for n, (name, rows) in enumerate(found, 1)
        }
    return {
        f"{prefix}{name}.csv": to_csv(table.set_axis(barcodes).iloc[rows])
        for prefix, rows in parts.items()
        for name, table in (("groups", groups), ("umap", points))
    }


def zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_signac(run: Run, path: Path) -> None:
    """Memory: one block of counts."""
    with run.dataset.open() as whole, zipfile.ZipFile(path, "w") as archive:
        if "start" not in whole.var:
            raise InputError("Signac needs coordinates, which these peaks do not have.")
        placed, result = whole.var["start"].notna().to_numpy(), run.result()
        archive.writestr("load.R", SIGNAC)
        archive.writestr("peaks.bed", to_bed(whole.var[COLUMNS]))
        table = cell_table(run)
        archive.writestr("cells.csv", to_csv(table))
        archive.writestr(
            "embedding.csv", to_csv(pd.DataFrame(result.embedding[result.shown], table.index))
        )
        with (
            archive.open("matrix.mtx.gz", "w", force_zip64=True) as member,
            gzip.open(member, "wb", compresslevel=1) as file,
        ):
            _write_market(whole.counts.with_cells(run.mask()).with_peaks(placed), file)


def _write_market(counts: Counts, file: gzip.GzipFile) -> None:
    """Peaks as rows."""
    size = f"{counts.shape[1]} {counts.shape[0]} {counts.depth()[1].sum()}"
    file.write(f"%%MatrixMarket matrix coordinate integer general\n{size}\n".encode())
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    for rows, block in counts.blocks():
        entries, text = block.tocoo(), io.BytesIO()
        columns = {"peak": entries.col + 1, "cell": entries.row + rows.start + 1, "n": entries.data}
        pyarrow.csv.write_csv(pyarrow.table(columns), text, options)
        file.write(text.getbuffer())
