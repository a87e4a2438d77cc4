"""Sets of peaks against other people's loci: known elements, and the variants of traits."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
import streamlit as st

from pages.widgets import computed, databases, enriched, loaded, scanned
from pages.widgets.charts import one_of, panes, saved_chart, toolbar
from pages.widgets.enriched import FORMATS, HEIGHT
from pages.widgets.scope import Scope
from pages.widgets.text import md
from pages.widgets.waiting import remembered
from peakscope.analysis import deviations
from peakscope.analysis.enrichment import among, enrichment, fisher, strata
from peakscope.analysis.traits import trait_weights
from peakscope.figures.enrichment import against_expected, named_heatmap
from peakscope.genome.intervals import covered_share
from peakscope.progress import Progress
from peakscope.workspace.databases import Database, chain_for, lifted
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.resources import Resource

_ROWS = 40


def known_elements(scope: Scope) -> None:
    bar = toolbar()
    source = enriched.source_of(scope, bar)
    database = databases.required(scope, "elements", bar)
    chain = chain_for(scope.dataset.build, database)
    rows, peaks, elements = _together(scope.dataset, database, chain)
    sets = among(enriched.sets_of(scope, source).members, rows)
    table = fisher(sets, covered_share(peaks, elements) > 0)
    left, right = st.columns([1, 1.1], gap="medium")
    with left:
        formats: dict[str, Any] = FORMATS | {
            "set": st.column_config.TextColumn(width=170),
            "size": "peaks",
            "expected": FORMATS["fold"],
        }
        st.dataframe(table, hide_index=True, column_config=formats)
    with right:
        figure = against_expected(table, scope.groups.palette, "% of peaks in a known element")
        saved_chart(figure, "known_elements", table.set_index("set"), bar)
    st.caption(
        f"Peaks that overlap one of {elements['start'].count():,} elements, against all other "
        f"peaks (Fisher's one-sided test). {_lifting(chain)}{databases.credit(database)}"
    )


def traits(scope: Scope) -> None:
    dataset, bar = scope.dataset, toolbar()
    source = enriched.source_of(scope, bar)
    database = databases.required(scope, "variants", bar)
    chain, genome = chain_for(dataset.build, database), scanned.genome_of(dataset)
    rows, weights, names, codes = _weights(dataset, database, chain, genome)
    table = enrichment(among(enriched.sets_of(scope, source).members, rows), weights, names, codes)
    picture = one_of(bar, "Trait picture", ["By cell", "By set"])
    left, right = panes([1, 1.1], len(scope.groups.names))
    with left:
        enriched.listing(table, "trait", toolbar(), "peaks")
    with right:
        if picture == "By set":
            enriched.overview(table, "trait_enrichment", bar)
        else:
            z = _deviations(dataset, database, chain, genome)
            means = deviations.group_means(z, scope.groups).T
            means = pd.DataFrame(means, names.rename(None), list(scope.groups.names))
            shown = means.loc[means.max(axis=1).nlargest(_ROWS).index]
            shown = shown.iloc[np.argsort(shown.to_numpy().argmax(axis=1), kind="stable")]
            top = float(shown.abs().max(axis=None)) or 1.0
            figure = named_heatmap(shown, "mean deviation z of the cells", HEIGHT, (-top, top))
            saved_chart(figure, "trait_deviations", means, bar)
    st.caption(
        "Variants in peaks, weighted by their posteriors if given, against peaks matched for "
        f"{'GC, ' * bool(genome)}accessibility and width; by cell, as chromVAR deviations. "
        f"{_lifting(chain)}{databases.credit(database)}"
    )


def _lifting(chain: Resource | None) -> str:
    return md(f"Lifted from {chain.build} to {chain.to_build}.") + " " if chain else ""


@lru_cache(maxsize=2)
def _together(
    dataset: Dataset, database: Database, chain: Resource | None
) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame]:
    """On one build: the rows of the peaks that have a place there, those peaks, and the loci."""
    peaks = lifted(loaded.peaks(dataset), dataset.build, chain)
    rows = np.flatnonzero(peaks["start"].notna())
    return rows, peaks.iloc[rows], lifted(databases.table_of(database), database.build, chain)


@lru_cache(maxsize=2)
def _weights(
    dataset: Dataset, database: Database, chain: Resource | None, genome: Resource | None
) -> tuple[np.ndarray, sp.csr_matrix, pd.Index, np.ndarray]:
    """The peaks' rows, their weight for each trait, the traits, and the peaks' strata."""
    rows, peaks, variants = _together(dataset, database, chain)
    codes = strata(scanned.covariates(dataset, genome).iloc[rows])
    return rows, *trait_weights(peaks, variants), codes


@remembered("Working out deviations", 2)
def _deviations(
    progress: Progress,
    dataset: Dataset,
    database: Database,
    chain: Resource | None,
    genome: Resource | None,
) -> np.ndarray:
    rows, weights, _, codes = _weights(dataset, database, chain, genome)
    blocks = deviations.raw_blocks(computed.columns(dataset), rows, progress)
    return deviations.deviations(blocks, weights, codes)
