"""What the exploring pages work out from the counts, kept in memory for the next click."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pages.widgets import loaded, place
from pages.widgets.waiting import remembered
from peakscope.analysis.groups import Groups, Profile, profile
from peakscope.analysis.imputation import Decoder
from peakscope.analysis.markers import Markers, Test, find_markers
from peakscope.genome.genes import activity_weights, describe_peaks, gene_spans
from peakscope.io import h5ad
from peakscope.io.columns import Columns
from peakscope.io.genes import read_genes
from peakscope.progress import Progress
from peakscope.workspace import exploring
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.resources import Resource, resources
from peakscope.workspace.runs import Run

ACTIVITY, RNA = "Gene activity", "RNA"


@dataclass(frozen=True, eq=False)
class GeneMeasure:
    """A value for each cell and gene."""

    title: str
    names: pd.Index
    columns: Columns
    weights: sp.csc_matrix | None = None  # peaks by genes, for activity

    def is_measured(self, genes: np.ndarray) -> np.ndarray:
        if self.weights is None:
            return np.ones(len(genes), dtype=bool)
        return np.diff(self.weights.indptr)[genes] > 0

    def absence(self, name: str) -> str | None:
        """A sentence, if the gene is not measured."""
        if self.is_measured(self.names.get_indexer_for([name])).all():
            return None
        return f"{name} is not measured: this data set has no peak in it or its promoter."


def has_loci(dataset: Dataset) -> bool:
    return "chrom" in loaded.peaks(dataset)


def gene_file(dataset: Dataset) -> Resource | None:
    return next(iter(resources("genes", dataset.build)), None) if has_loci(dataset) else None


def gene_measures(dataset: Dataset) -> dict[str, GeneMeasure]:
    found = {}
    if genes := gene_file(dataset):
        found[ACTIVITY] = _activity(dataset, genes)
    if dataset.rna_path:
        found[RNA] = _rna(dataset, dataset.rna_path.stat().st_mtime_ns)
    return found


def lacking_genes(dataset: Dataset) -> NoReturn:
    if not has_loci(dataset):
        sentence = "These peaks have no coordinates, so they cannot be placed among genes."
        place.lacking(sentence, "pages/data.py", "See what was read on the Data page")
    place.lacking("This needs the genome's genes.", "pages/data.py", "Add them on the Data page")


@remembered("Indexing the counts")
def columns(progress: Progress, dataset: Dataset) -> Columns:
    return exploring.peak_columns(dataset, progress)


@lru_cache(maxsize=2)
def transcripts(genes: Resource) -> pd.DataFrame:
    return read_genes(genes.path)


@lru_cache(maxsize=2)
def spans(genes: Resource) -> pd.DataFrame:
    return gene_spans(transcripts(genes))


def peak_table(dataset: Dataset) -> pd.DataFrame:
    """By position: each peak's name and, where there are genes, its place among them."""
    return _peak_table(dataset, gene_file(dataset))


@lru_cache(maxsize=2)
def _peak_table(dataset: Dataset, genes: Resource | None) -> pd.DataFrame:
    peaks = loaded.peaks(dataset)
    table = describe_peaks(peaks, transcripts(genes)) if genes else peaks[[]]
    return table.rename_axis("peak").reset_index()


def peak_hints(dataset: Dataset, peaks: np.ndarray) -> pd.Series:
    table = peak_table(dataset).iloc[peaks]
    if "gene" not in table:
        return table["peak"]
    return table["peak"] + (", near " + table["gene"]).fillna("")


@remembered("Summing the groups")
def profile_of(progress: Progress, counts: Columns, groups: Groups) -> Profile:
    return profile(counts, groups, progress)


@remembered("Testing for markers")
def markers(progress: Progress, counts: Columns, groups: Groups, test: Test) -> Markers:
    return find_markers(counts, groups, test, progress)


@lru_cache(maxsize=2)
def decoder(run: Run) -> Decoder:
    return exploring.decoder_of(run, columns(run.dataset))


@remembered("Imputing", 16)
def decoder_rows(progress: Progress, run: Run, peaks: tuple[int, ...]) -> np.ndarray:
    return decoder(run).fit(np.array(peaks), progress)


@lru_cache(maxsize=2)
def _activity(dataset: Dataset, genes: Resource) -> GeneMeasure:
    weights = activity_weights(loaded.peaks(dataset), spans(genes))
    return GeneMeasure(ACTIVITY, spans(genes).index, columns(dataset).times(weights), weights)


@remembered("Indexing the RNA", 2)
def _rna(progress: Progress, dataset: Dataset, _changed: int) -> GeneMeasure:
    assert dataset.rna_path
    names = h5ad.read_table(dataset.rna_path, "var").index
    return GeneMeasure(RNA, names, exploring.rna_columns(dataset, progress))
