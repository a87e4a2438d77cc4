"""Labels from RNA, carried to ATAC cells through gene activity."""

import numpy as np
import pandas as pd

from peakscope.analysis.cell_columns import likeliest_types, split_columns
from peakscope.analysis.groups import Groups, normalised
from peakscope.analysis.processes import positions
from peakscope.errors import InputError
from peakscope.genome.loci import parse_loci
from peakscope.io.columns import Columns
from peakscope.io.source import Source, by_symbol, gene_mask
from peakscope.progress import SILENT, Progress

NEIGHBOURS = 30
_EACH, _LEAST_GENES = 200, 20  # marker genes for each type, and shared genes in all
_BLOCK, _COLUMNS = 200, 6  # genes at a time; label columns of a reference


def reference_profiles(source: Source, origin: str) -> pd.DataFrame:
    """By label `column`, `gene` and `type`: the RNA's counts per `million`."""
    rna = source.rna or source
    if (is_gene := gene_mask(rna.var)).any():
        rna = Source(rna.counts.with_peaks(is_gene), rna.obs, rna.var[is_gene])
    if parse_loci(rna.var.index[:100])["start"].notna().mean() > 0.5:
        raise InputError(f"The features of {origin} are peaks, not genes.")
    rna, labels = by_symbol(rna), split_columns(source.obs)[0]
    names = [name for name in likeliest_types(labels) if labels[name].nunique() > 1][:_COLUMNS]
    if not names:
        raise InputError(f"{origin} has no cell column that holds labels.")
    groups = [Groups.of(labels[name]) for name in names]
    members = [group.members().tocsc() for group in groups]
    sums = [np.zeros((len(group.names), len(rna.var))) for group in groups]
    for rows, block in rna.counts.blocks():
        for total, member in zip(sums, members, strict=True):
            total += (member[:, rows] @ block).toarray()
    tables = {
        name: pd.DataFrame(1e6 * total.T / total.sum(axis=1).clip(min=1), rna.var.index, g.names)
        for name, total, g in zip(names, sums, groups, strict=True)
    }
    long = pd.concat({name: table.stack() for name, table in tables.items()})
    return long.rename_axis(["column", "gene", "type"]).to_frame("million")


def transfer_labels(
    activity: Columns,
    genes: pd.Index,
    reference: pd.DataFrame,
    cells: np.ndarray,
    embedding: np.ndarray,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """A `label` for each of `cells`, and the share of its neighbours that `agree`.

    `reference` is genes by types, per million. A cell takes the type whose profile is most like
    the mean standardised activity of the cell and its neighbours in `embedding`.
    """
    from sklearn.neighbors import NearestNeighbors

    columns, profiles = _profiles(activity, genes, reference)
    scores = np.zeros((len(cells), profiles.shape[1]))
    for start in range(0, len(columns), _BLOCK):
        some = slice(start, start + _BLOCK)
        values = np.sqrt(normalised(activity.take(columns[some]), activity.totals)[cells].toarray())
        values -= values.mean(axis=0)
        scores += values / values.std(axis=0).clip(min=1e-9) @ profiles[some]
        progress.advance(0.7 * start / len(columns))
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(cells)), algorithm="brute")
    near = search.fit(embedding).kneighbors(embedding, return_distance=False)
    best = np.mean([scores[column] for column in near.T], axis=0).argmax(axis=1)
    labels = pd.Categorical.from_codes(best, reference.columns).remove_unused_categories()
    return pd.DataFrame({"label": labels, "agree": (best[near] == best[:, None]).mean(axis=1)})


def _profiles(
    activity: Columns, genes: pd.Index, reference: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The marker genes' columns, and (genes, types) profiles, centred and of unit length."""
    columns = positions(genes, reference.index)
    shared = (columns >= 0) & (activity.sizes[columns] > 0)
    if shared.sum() < _LEAST_GENES:
        raise InputError(
            f"Only {shared.sum()} of the RNA's genes have peaks here; it needs gene symbols of "
            "this species."
        )
    values = np.log1p(reference.to_numpy(float)[shared] / 100)
    values -= values.mean(axis=1, keepdims=True)
    markers = np.unique(np.argsort(-values, axis=0)[:_EACH])
    values = values[markers] - values[markers].mean(axis=0)
    return columns[shared][markers], values / np.linalg.norm(values, axis=0).clip(min=1e-12)
