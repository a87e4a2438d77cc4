"""The genes of each set of peaks, against gene sets and against tissues."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import computed, databases, enriched, loaded
from pages.widgets.charts import one_of, panes, saved_chart, toolbar
from pages.widgets.computed import GeneMeasure
from pages.widgets.enriched import HEIGHT, PeakSets
from pages.widgets.scope import Scope
from peakscope.analysis import processes
from peakscope.analysis.groups import Groups
from peakscope.analysis.processes import GeneLists
from peakscope.figures.enrichment import named_heatmap
from peakscope.figures.heatmaps import standardised
from peakscope.genome.domains import peaks_of_genes
from peakscope.workspace.databases import Database, lifted
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.resources import Resource, resources

_GENE_SOURCES = {computed.ACTIVITY: "Marker genes (activity)", computed.RNA: "Marker genes (RNA)"}
_TERMS, _GENES = 100, 30
_NEAR = "Genes near these peaks, by GREAT's rule, against genes with as many peaks"
_MARKED = "Marker genes, against genes with as many counts"


def gene_sets(scope: Scope) -> None:
    bar = toolbar()
    lists, measure, how = _lists(scope, bar)
    database = databases.required(scope, "sets", bar)
    table = _terms(lists, database)
    picture = one_of(bar, "Process picture", ["Terms", "Genes"])
    left, right = panes([1, 1.1], len(scope.groups.names))
    with left:
        rows = enriched.listing(table, "term", toolbar(), "genes")
    with right:
        if picture == "Terms":
            enriched.overview(table, "processes", bar)
        else:
            term = enriched.select(st.container(), "Term", rows["name"][:_TERMS], 520)
            terms = databases.table_of(database)
            genes = lists.names[lists.members[rows["set"].iloc[0]]]
            in_term = processes.positions(genes, terms.loc[terms["term"] == term, "gene"])
            _term_genes(scope, measure, genes[np.unique(in_term[in_term >= 0])], bar)
    st.caption(
        f"{how} (stratified hypergeometric; terms of {processes.SMALLEST} to {processes.LARGEST} "
        f"genes). {databases.credit(database)}"
    )


def tissues(scope: Scope) -> None:
    bar = toolbar()
    lists, _, how = _lists(scope, bar, can_lift=True)
    database = databases.required(scope, "tissues", bar)
    table = _tissues(lists, database)
    left, right = panes([1, 1.1], len(scope.groups.names))
    with left:
        enriched.listing(table, "tissue", toolbar(), "genes")
    with right:
        enriched.overview(table, "tissue_enrichment", bar)
    st.caption(
        f"{how}, by SNPsea's score of how specific they are to a tissue. Genes pair by symbol, in "
        f"any letter case. {databases.credit(database)}"
    )


def _lists(
    scope: Scope, bar: DeltaGenerator, *, can_lift: bool = False
) -> tuple[GeneLists, GeneMeasure, str]:
    """The genes to test, the measure to draw them by, and the test in words."""
    if not (genes := computed.gene_file(scope.dataset)):
        computed.lacking_genes(scope.dataset)
    measures = {_GENE_SOURCES[n]: m for n, m in computed.gene_measures(scope.dataset).items()}
    source = enriched.source_of(scope, bar, *measures)
    if source in measures:
        return _marker_genes(measures[source], scope.groups), measures[source], _MARKED
    places: dict[str, tuple[Resource, Resource | None]] = {f"{genes.build} genes": (genes, None)}
    for chain in resources("chain", genes.build) if can_lift else ():
        for theirs in resources("genes", chain.to_build)[:1]:
            places.setdefault(f"Lifted to {theirs.build}", (theirs, chain))
    place = enriched.select(bar, "Genes", places) if len(places) > 1 else next(iter(places))
    lists = _near(scope.dataset, enriched.sets_of(scope, source), *places[place])
    return lists, next(iter(measures.values())), _NEAR


@lru_cache(maxsize=4)
def _near(dataset: Dataset, sets: PeakSets, genes: Resource, chain: Resource | None) -> GeneLists:
    peaks, spans = lifted(loaded.peaks(dataset), dataset.build, chain), computed.spans(genes)
    return GeneLists.near(sets.members, peaks_of_genes(peaks, spans), spans.index)


@lru_cache(maxsize=4)
def _marker_genes(measure: GeneMeasure, groups: Groups) -> GeneLists:
    found = computed.markers(measure.columns, groups, "welch")
    return GeneLists(measure.names, found.best(), found.profile.counts.sum(axis=0))


@lru_cache(maxsize=4)
def _terms(lists: GeneLists, database: Database) -> pd.DataFrame:
    return processes.term_enrichment(lists, databases.table_of(database))


@lru_cache(maxsize=4)
def _tissues(lists: GeneLists, database: Database) -> pd.DataFrame:
    return processes.tissue_enrichment(lists, databases.table_of(database))


def _term_genes(scope: Scope, measure: GeneMeasure, genes: pd.Index, bar: DeltaGenerator) -> None:
    rates = computed.profile_of(measure.columns, scope.groups).per_million
    table = pd.DataFrame(rates.T, measure.names, list(scope.groups.names)).loc[genes]
    table = table[table.any(axis=1)].rename_axis(index=None)
    if table.empty:
        st.info("None of the set's genes in this term is measured.")
        return
    shown = table.loc[np.sqrt(table).std(axis=1, ddof=0).nlargest(_GENES).index]
    shown = standardised(shown.iloc[np.argsort(shown.to_numpy().argmax(axis=1), kind="stable")])
    figure = named_heatmap(shown, f"{measure.title}, z-score", HEIGHT - 10, (-2.5, 2.5))
    saved_chart(figure, "term_genes", table, bar)
