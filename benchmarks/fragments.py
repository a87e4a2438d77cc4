"""From fragments to counts, beside SnapATAC2: `python -m benchmarks.fragments [MILLIONS]`.

Only the full size, 50 million, is published.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import load, peer, publish, timed
from peakscope.genome.builds import BUILDS
from peakscope.genome.loci import parse_loci
from peakscope.io.formats import open_source

MILLIONS = 50
_PER_CELL, _BACKGROUND_BARCODES = 5_000, 30  # fragments, and barcodes
_IN_PEAKS, _IN_BACKGROUND = 0.6, 0.05  # of the fragments


def simulate(n_fragments: int, folder: Path) -> None:
    """A file as Cell Ranger's: sorted by position, with background barcodes. Cells draw their
    fragments from the peaks of their `forebrain` type, and evenly from the genome."""
    data, table = load("forebrain")
    peaks, rng = parse_loci(data.var_names), np.random.default_rng(0)
    peaks.to_csv(folder / "peaks.bed", sep="\t", header=False, index=False)
    sizes = {name: size for name, size in BUILDS["mm10"].items() if name in set(peaks["chrom"])}
    (folder / "sizes.json").write_text(json.dumps(sizes))
    types = table["cell_type"].to_numpy()
    profiles = np.array([data.X[types == t].mean(axis=0).A1 for t in np.unique(types)])
    n_cells = n_fragments // _PER_CELL
    letters = rng.choice(list(b"ACGT"), (n_cells * (1 + _BACKGROUND_BARCODES), 16))
    barcodes = pa.array([f"{bytes(row).decode()}-1" for row in letters.astype(np.uint8)])
    kinds, depth = rng.integers(len(profiles), size=n_cells), rng.lognormal(0, 0.5, n_cells)
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with pa.output_stream(folder / "fragments.tsv.gz", "gzip") as file:
        for chrom, size in sizes.items():
            own = (peaks["chrom"] == chrom).to_numpy()
            middles = (peaks["start"] + peaks["end"]).to_numpy()[own] // 2
            n = round(n_fragments * own.mean())
            cell = rng.choice(n_cells, n, p=depth / depth.sum())
            at, in_peak = rng.integers(1_000, size - 1_000, n), rng.random(n) < _IN_PEAKS
            for kind, profile in enumerate(profiles[:, own] + 1e-9):
                rows = np.flatnonzero(in_peak & (kinds[cell] == kind))
                at[rows] = rng.choice(middles, len(rows), p=profile / profile.sum())
            loose = rng.random(n) < _IN_BACKGROUND
            cell[loose] = rng.integers(n_cells, len(barcodes), loose.sum())
            length = 30 + rng.gamma(2, 30, n).astype(int) + 180 * rng.binomial(2, 0.25, n)
            start = at + rng.normal(0, 100, n).astype(int) - length // 2
            columns = [np.full(n, chrom), start, start + length, barcodes.take(cell)]
            lines = pa.table([*columns, rng.geometric(0.5, n)], names=list("abcde"))
            csv.write_csv(lines.take(np.argsort(start)), file, options)


def run(command: list[str], out: Path) -> list[str | float]:
    seconds, memory = timed(command)
    with open_source(out) as source:
        (cells, peaks), total = source.counts.shape, source.counts.depth()[0].sum()
    return [f"{seconds:.0f} s", f"{memory:.1f} GB", f"{cells:,}", f"{peaks:,}", f"{total:,}"]


def compare(folder: Path) -> pd.DataFrame:
    fragments, peaks = folder / "in" / "fragments.tsv.gz", folder / "peaks.bed"
    fragments.parent.mkdir()  # alone, or Peakscope would find the peaks beside it
    (folder / fragments.name).rename(fragments)
    out = folder / "out.h5ad"
    ours = [sys.executable, "-m", "peakscope", "import", str(fragments), "--out", str(out)]
    rows = {
        "SnapATAC2, given peaks": run(
            peer("count_snapatac2.py", fragments, peaks, folder / "sizes.json", out), out
        ),
        "**Peakscope, given peaks**": run([*ours, "--force", "--peaks", str(peaks)], out),
        "Peakscope, calling peaks": run([*ours, "--force"], out),
    }
    return pd.DataFrame(rows, index=["time", "memory", "cells", "peaks", "counts"]).T


if __name__ == "__main__":
    millions = int(sys.argv[1]) if sys.argv[1:] else MILLIONS
    with tempfile.TemporaryDirectory() as name:
        simulate(millions * 1_000_000, Path(name))
        results = compare(Path(name))
    if millions == MILLIONS:
        publish("fragments", results, "validation")
    else:
        print(results.to_string())
