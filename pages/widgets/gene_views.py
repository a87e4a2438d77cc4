"""Genes by group: a pasted list as a dot plot or violins, and marker genes."""

from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import computed, marker_views
from pages.widgets.browser import uploader
from pages.widgets.charts import one_of, panes, saved_chart, toolbar
from pages.widgets.computed import GeneMeasure
from pages.widgets.scope import Scope
from pages.widgets.text import md
from peakscope.analysis.groups import Groups, normalised, profile
from peakscope.figures import by_group
from peakscope.genome.genes import find_gene, suggestions
from peakscope.io.lists import gene_list, read_gene_list

_MOST = {"Dot plot": 80, "Violins": 12}


def listed_genes(scope: Scope) -> None:
    left, right = st.columns([1, 4], gap="medium")
    bar = right.container(horizontal=True, vertical_alignment="center")
    measure, groups = _measure(scope, bar), scope.split_groups
    kind = one_of(bar, "Plot", list(_MOST))
    pasted = left.text_area(
        "Genes",
        height=260,
        key="gene list",
        persist_state="session",
        placeholder="Paste names, in any letter case",
    )
    with left.container(horizontal=True):
        st.button("Show")  # any click sends the text
        with st.popover("From a file", type="tertiary"):
            uploader("A gene list, as text, CSV or xlsx", "genes", _load)
    names, unknown = [], []
    for name in gene_list(pasted)[: 2 * _MOST["Dot plot"]]:
        if found := find_gene(measure.names, name):
            names.append(found)
        else:
            unknown.append(name)
    if unknown:
        close = ", ".join(s for name in unknown[:3] for s in suggestions(measure.names, name, 2))
        left.caption(
            md(f"Not found: {', '.join(unknown)}.{f' Did you mean {close}?' * bool(close)}")
        )
    with right.container():
        if not pasted.strip():
            st.caption("Until you paste a list, these are each group's first marker genes.")
            names = list(measure.names[_first_markers(scope, measure)])
        if len(names := list(dict.fromkeys(names))) > _MOST[kind]:
            st.caption(f"Showing the first {_MOST[kind]} genes.")
    with right:
        genes = np.array(
            [measure.names.get_indexer_for([name])[0] for name in names[: _MOST[kind]]]
        )
        if not len(genes):
            st.info("There are no genes to show.")
        elif kind == "Violins":
            _violins(measure, genes, groups, bar)
        else:
            _dots(measure, genes, groups, bar)


def _load(path: Path) -> None:
    st.session_state["gene list"] = "\n".join(read_gene_list(path))


def marker_genes(scope: Scope) -> None:
    bar = toolbar()
    measure = _measure(scope, bar)
    groups, group = marker_views.comparison(scope, bar)
    found = computed.markers(measure.columns, groups, "welch")
    about = pd.DataFrame({"gene": measure.names})
    left, right = panes([1.25, 1], len(scope.groups.names))
    with left:
        marker_views.marker_table(scope, found, group, about, bar, "gene")
    with right:
        marker_views.marker_heatmap(scope, found, about["gene"].take, "gene", 4)
    marker_views.caveat(scope, "Welch's test per 10,000 counts")


def _measure(scope: Scope, bar: DeltaGenerator) -> GeneMeasure:
    if not (measures := computed.gene_measures(scope.dataset)):
        computed.lacking_genes(scope.dataset)
    if len(measures) == 1:
        return next(iter(measures.values()))
    return measures[one_of(bar, "Measure", list(measures))]


def _first_markers(scope: Scope, measure: GeneMeasure) -> np.ndarray:
    each = max(1, 24 // len(scope.groups.names))
    return np.concatenate(
        list(computed.markers(measure.columns, scope.groups, "welch").best(each).values())
    )


def _dots(measure: GeneMeasure, genes: np.ndarray, groups: Groups, bar: DeltaGenerator) -> None:
    found = profile(measure.columns.only(genes), groups)
    mean, share = (
        pd.DataFrame(
            np.where(measure.is_measured(genes), values, np.nan),
            list(groups.names),
            measure.names[genes],
        )
        for values in (found.per_million / 100, found.share)
    )
    figure = by_group.dots(mean, share, f"{measure.title}, relative to the highest group")
    numbers = pd.concat(
        [mean.add_suffix(" per 10,000"), share.add_suffix(" share of cells")], axis=1
    )
    saved_chart(figure, "dots", numbers, bar)
    if share.notna().any(axis=None):
        st.caption(
            f"A dot's area is the share of cells with a count, up to {share.max(axis=None):.0%}."
        )


def _violins(measure: GeneMeasure, genes: np.ndarray, groups: Groups, bar: DeltaGenerator) -> None:
    counts = normalised(measure.columns.take(genes), measure.columns.totals).toarray()
    values = pd.DataFrame(
        np.where(measure.is_measured(genes), np.log1p(counts), np.nan), columns=measure.names[genes]
    )
    figure = by_group.violins(values, groups, f"{measure.title}: log(1 + per 10,000 counts)")
    saved_chart(figure, "violins", values.set_axis(groups.labels.rename("group")), bar)
