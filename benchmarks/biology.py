"""The Regulation page's methods on real data with known answers. The tests use these too."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score

import peakscope
from benchmarks.common import data_folder, load
from peakscope.analysis import deviations, discovery, links, motifs, naming, processes, transfer
from peakscope.analysis.enrichment import enrichment, strata
from peakscope.analysis.groups import Groups, profile
from peakscope.analysis.markers import find_markers
from peakscope.analysis.traits import trait_weights
from peakscope.genome.domains import peaks_of_genes
from peakscope.genome.genes import activity_weights, gene_spans
from peakscope.genome.loci import parse_loci
from peakscope.io import databases
from peakscope.io.columns import Columns, write_columns
from peakscope.io.counts import Counts
from peakscope.io.genes import read_genes
from peakscope.io.motifs import jaspar
from peakscope.io.peaklists import read_peaks
from peakscope.io.sequence import Sequence, open_sequence

FACTORS = {"CTCF": "GM12878", "PU1": "GM12878", "EBF1": "GM12878", "GATA1": "K562"}
MARKER_FILES = {"PanglaoDB": "PanglaoDB_markers_27_Mar_2020", "CellMarker": "CellMarker2_Mouse"}
_SHIFTS = (-30_000, -20_000, -10_000, 10_000, 20_000, 30_000)
_scratch = cache(TemporaryDirectory)


def genome_file(name: str) -> Path:
    return data_folder() / "genome" / name


def hg19() -> Sequence:
    return open_sequence(genome_file("hg19.partial.fa.gz"))


def columns_of(matrix: sp.spmatrix) -> Columns:
    folder = Path(_scratch().name)
    write_columns(Counts.from_matrix(matrix), place := folder / str(len([*folder.iterdir()])))
    return Columns.load(place)


@dataclass
class Study:
    data: anndata.AnnData
    cells: pd.DataFrame
    genes: pd.DataFrame

    @cached_property
    def peaks(self) -> pd.DataFrame:
        return parse_loci(self.data.var_names)

    @cached_property
    def counts(self) -> Columns:
        return columns_of(self.data.X)

    @cached_property
    def activity(self) -> Columns:
        return self.counts.times(activity_weights(self.peaks, self.genes))

    @cached_property
    def types(self) -> Groups:
        return Groups.of(self.cells["cell_type"])

    @cached_property
    def markers(self) -> dict[str, np.ndarray]:
        return find_markers(self.counts, self.types).best()

    @cached_property
    def embedding(self) -> np.ndarray:
        return peakscope.cluster(self.data, umap=False).obsm["X_scagde"]

    @cached_property
    def strata(self) -> np.ndarray:
        width = (self.peaks["end"] - self.peaks["start"]).to_numpy()
        return strata(pd.DataFrame({"width": width, "open": self.counts.sizes}))

    def near(self, sets: dict[str, np.ndarray]) -> processes.GeneLists:
        domains = peaks_of_genes(self.peaks, self.genes)
        return processes.GeneLists.near(sets, domains, self.genes.index)


@cache
def study(name: str) -> Study:
    build = "mm10" if name in ("forebrain", "cortex") else "hg19"
    return Study(*load(name), gene_spans(read_genes(genome_file(f"genes/{build}.refGene.txt.gz"))))


def per_million(columns: Columns, groups: Groups, names: pd.Index) -> pd.DataFrame:
    found = profile(columns, groups)
    return pd.DataFrame(found.per_million, list(groups.names), names)


def chip(factor: str) -> dict[str, object]:
    """Its peaks that have sequence, against the same peaks moved by 10 to 30 kb."""
    bound = read_peaks(genome_file(f"tf/hg19.{FACTORS[factor]}.{factor}.narrowPeak.gz"))
    bound = bound[motifs.composition(hg19(), bound)["GC"].notna().to_numpy()]
    moved = [bound.assign(start=bound["start"] + by, end=bound["end"] + by) for by in _SHIFTS]
    peaks, members = pd.concat([bound, *moved]), np.arange(len(bound))
    codes, names = strata(motifs.composition(hg19(), peaks)), pd.Index(list(jaspar()))
    known = enrichment({factor: members}, motifs.scan(hg19(), peaks, jaspar()), names, codes)
    found, new = discovery.discover(
        lambda rows: motifs.bases(hg19(), peaks.iloc[rows]), members, codes
    )
    match = motifs.best_matches(found, jaspar()).loc[new["name"].iloc[0]]
    return {
        "peaks": len(bound),
        "first known motif": known["name"].iloc[0],
        "first new motif": match.name,
        "its held-out FDR": f"{new['FDR'].iloc[0]:.0e}",
        "its best match": match["best match"],
    }


def brain_scores(source: str, groups: Groups | None = None) -> pd.DataFrame:
    brain = study("forebrain")
    markers = _markers(source).query("species == 'Mouse' and tissue == 'Brain'")
    activity = per_million(brain.activity, groups or brain.types, brain.genes.index)
    return naming.type_scores(activity, markers)


def brain_terms(sets: dict[str, np.ndarray] | None = None) -> pd.DataFrame:
    brain, terms = (
        study("forebrain"),
        databases.read_gene_sets(genome_file("sets/GO_BP.mouse.gmt.gz")),
    )
    return processes.term_enrichment(brain.near(sets or brain.markers), terms)


def blood_weights(name: str = "blood") -> tuple[sp.csr_matrix, pd.Index]:
    variants = databases.read_variants(genome_file("sets/hg19.UKBB_blood_traits.finemapped.bed.gz"))
    return trait_weights(study(name).peaks, variants)


def blood_traits() -> pd.DataFrame:
    """Traits by types: the cells' mean deviation."""
    blood, (weights, names) = study("blood"), blood_weights()
    blocks = deviations.raw_blocks(blood.counts, np.arange(len(blood.peaks)))
    z = deviations.deviations(blocks, weights, blood.strata)
    return pd.DataFrame(deviations.group_means(z, blood.types).T, names, list(blood.types.names))


@cache
def cortex_rna() -> tuple[Columns, pd.Index]:
    rna = anndata.read_h5ad(data_folder() / "data/cortex_rna.h5ad")[study("cortex").cells.index]
    return columns_of(rna.X), rna.var_names


def cortex_expression() -> pd.DataFrame:
    rna, names = cortex_rna()
    return per_million(rna, study("cortex").types, names).T


def cortex_pools() -> tuple[links.Pooled, links.Pooled]:
    cortex, n = study("cortex"), study("cortex").data.n_obs
    pools = links.pools(cortex.embedding, np.arange(n), n)
    return links.pooled(cortex.counts, pools), links.pooled(cortex_rna()[0], pools)


def promoter_links() -> tuple[float, int]:
    """The AUROC of r for peaks within 1 kb of their gene's start, against the genes shuffled."""
    cortex, (opened, expressed) = study("cortex"), cortex_pools()
    starts = links.starts_of(cortex_rna()[1], cortex.genes)
    pairs = links.placed(
        links.gene_pairs(cortex.peaks, opened, starts, expressed), cortex.peaks, starts
    )
    own, rng = pairs[pairs["end"] - pairs["start"] <= 1_000], np.random.default_rng(0)
    peaks, genes = (np.tile(own[side], 20) for side in ("peak", "other"))
    shuffled = links.correlated(opened, peaks, expressed, rng.permutation(genes))
    truth = np.arange(len(own) + len(shuffled)) < len(own)
    return roc_auc_score(truth, np.r_[own["r"], shuffled["r"]]), len(own)


def cortex_labels(column: str) -> tuple[float, float]:
    """The share of cells that get their own RNA's label, and that of the commonest label."""
    cortex, (rna, names) = study("cortex"), cortex_rna()
    truth = cortex.cells[column]
    reference, cells = per_million(rna, Groups.of(truth), names).T, np.arange(len(truth))
    found = transfer.transfer_labels(
        cortex.activity, cortex.genes.index, reference, cells, cortex.embedding
    )
    right = found["label"].to_numpy(str) == truth.to_numpy(str)
    return right.mean(), truth.value_counts(normalize=True).max()


@cache
def _markers(source: str) -> pd.DataFrame:
    return databases.read_markers(genome_file(f"sets/{MARKER_FILES[source]}.tsv.gz"))
