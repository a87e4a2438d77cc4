"""Naming groups without an ATAC reference: from marker genes, or from labelled RNA."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import computed, databases, enriched, loaded, place
from pages.widgets.charts import panes, saved_chart, table_height, toolbar
from pages.widgets.computed import GeneMeasure
from pages.widgets.enriched import HEIGHT
from pages.widgets.scope import Scope
from pages.widgets.text import md
from pages.widgets.waiting import remembered
from peakscope.analysis import edits, naming, transfer
from peakscope.analysis.cell_columns import likeliest_types
from peakscope.analysis.groups import Groups
from peakscope.figures.enrichment import named_heatmap
from peakscope.figures.river import river
from peakscope.progress import Progress
from peakscope.workspace import groupings
from peakscope.workspace.databases import Database
from peakscope.workspace.groupings import Grouping
from peakscope.workspace.records import new_id
from peakscope.workspace.runs import Run

_ALL_TISSUES, _ALL_SPECIES = "All tissues", "All species"
_SPECIES = {"hg": "Human", "mm": "Mouse"}
_ROWS = 26


def from_markers(scope: Scope) -> None:
    if not (measures := computed.gene_measures(scope.dataset)):
        computed.lacking_genes(scope.dataset)
    bar = toolbar()
    database = databases.required(scope, "markers", bar)
    markers, own = databases.table_of(database), _SPECIES.get(scope.dataset.build[:2])
    known = sorted(set(markers["species"]) - {""}, key=lambda name: (name != own, name))
    species = enriched.select(bar, "Species", [*known, _ALL_SPECIES], 130) if known else ""
    known = sorted(set(markers["tissue"]) - {""})[:500]
    tissue = enriched.select(bar, "Tissue", [_ALL_TISSUES, *known]) if known else ""
    title, *others = measures
    title = enriched.select(bar, "Measure", measures, 150) if others else title
    scores = _scores(measures[title], scope.groups, database, species, tissue)
    best = naming.suggestions(scores)
    left, right = panes([1.15, 1], len(scope.groups.names))
    with left:
        _suggestions(scope, scores, best)
    with right:
        each = max(1, _ROWS // len(scope.groups.names))
        first = scores.sort_values("p").groupby("group").head(each).sort_index()["type"].unique()
        table = scores.pivot(index="type", columns="group", values="score")
        table = table.loc[first, list(scope.groups.names)].rename_axis(index=None, columns=None)
        figure = named_heatmap(table, "double z-score", HEIGHT + 30, (-2.5, 2.5))
        saved_chart(figure, "cell_types", table, bar)
    st.caption(
        f"The double z-score of each type's markers ({title}). The suggestion is the type most "
        f"surely raised over genes with as many counts, if its FDR is under {naming.FDR}. Choosing "
        f"the tissue helps. {databases.credit(database)}"
    )


def from_rna(scope: Scope) -> None:
    run, dataset, bar = scope.trained("Transferring labels"), scope.dataset, toolbar()
    if computed.ACTIVITY not in (measures := computed.gene_measures(dataset)):
        computed.lacking_genes(dataset)
    labels = {n: c for n, c in scope.label_columns.items() if len(c.cat.categories) > 1}
    paired = "These cells' own RNA" if dataset.rna_path and labels else None
    database = databases.chosen(scope, "reference", bar, paired)
    columns = databases.table_of(database).index.unique("column") if database else labels
    column = enriched.select(bar, "Labels", likeliest_types(columns))
    origin = database or (measures[computed.RNA], Groups.of(labels[column]))
    found = _transferred(run, measures[computed.ACTIVITY], origin, column)
    groups = scope.groups.labels[run.mask()].set_axis(found.index)
    table = pd.crosstab(groups, found["label"]).rename_axis(index="group", columns=None)
    if not table.any(axis=None):
        st.info("None of the cells in these groups is in the chosen run.")
        return
    colors = {name: place for place, name in enumerate(found["label"].cat.categories)}
    left, right = st.columns([1.4, 1], gap="medium")
    with left:
        saved_chart(river(table, colors, HEIGHT + 30), "rna_labels", table, bar)
    with right:
        head = toolbar()
        kept = Grouping(new_id(), f"{column}, from RNA", found["label"], colors, origin=run.id)
        head.button("Keep as groups", type="primary", on_click=_keep, args=(scope, kept))
        enriched.table_download(found, "transferred_labels", head)
        shares = table.div(table.sum(axis=1), axis=0).dropna()
        main = pd.DataFrame({"main label": shares.idxmax(axis=1), "share": shares.max(axis=1)})
        percent = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)
        st.dataframe(
            main.round(2), height=table_height(main, HEIGHT - 20), column_config={"share": percent}
        )
    st.caption(
        f"Each cell takes the label whose RNA is most like the gene activity of its "
        f"{transfer.NEIGHBOURS} nearest cells. There is no test, and a type that the RNA lacks "
        f"gets the nearest label. {databases.credit(database) if database else ''}"
    )


def _keep(scope: Scope, grouping: Grouping) -> None:
    groupings.save_grouping(scope.dataset, grouping)
    st.toast(md(f"Kept as “{grouping.name}”, under Groups on every page."))


@lru_cache(maxsize=8)
def _scores(
    measure: GeneMeasure, groups: Groups, database: Database, species: str, tissue: str
) -> pd.DataFrame:
    markers = databases.table_of(database)
    if species != _ALL_SPECIES:
        markers = markers[markers["species"].isin([species, ""])]
    if tissue != _ALL_TISSUES:
        markers = markers[markers["tissue"] == tissue]
    return naming.type_scores(_per_million(measure, groups), markers)


def _per_million(measure: GeneMeasure, groups: Groups) -> pd.DataFrame:
    rates = computed.profile_of(measure.columns, groups).per_million
    return pd.DataFrame(rates, list(groups.names), measure.names)


def _suggestions(scope: Scope, scores: pd.DataFrame, best: pd.DataFrame) -> None:
    names = naming.distinct_names(best["type"].to_dict(), scope.groups.names)
    names = {old: new for old, new in names.items() if old != new}

    def accept(chosen: dict[str, str]) -> None:
        labels = edits.renamed(scope.grouping.labels, chosen)
        place.go(groups=groupings.edit_grouping(scope.dataset, scope.grouping, labels).id)

    head = toolbar()
    head.button("Accept all", type="primary", disabled=not names, on_click=accept, args=(names,))
    head.caption("Undo is under Edit groups, on the Cells page.", width="stretch")
    enriched.table_download(scores.set_index("group"), "cell_type_scores", head)
    with st.container(height=HEIGHT - 20, gap="xsmall"):
        for number, group in enumerate(scope.groups.names):
            words, button = st.columns([5, 1], vertical_alignment="center", gap="xsmall")
            words.markdown(_evidence(group, scores, best))
            if group in names:
                one = {group: names[group]}
                button.button("Accept", key=f"accept.{number}", on_click=accept, args=(one,))


def _evidence(group: str, scores: pd.DataFrame, best: pd.DataFrame) -> str:
    if group not in best.index:
        return f"{md(group)}: no good match"
    row, passed = best.loc[group], scores[(scores["group"] == group) & (scores["FDR"] < naming.FDR)]
    others = ", ".join(passed[passed["type"] != row["type"]].nsmallest(2, "p")["type"])
    more = f"score {row['score']:.1f}, FDR {row['FDR']:.0e}; {row['genes']}"
    more += f". Also fits: {others}" * bool(others)
    return f"{md(group)}: **{md(row['type'])}**  \n:small[:gray[{md(more)}]]"


@remembered("Transferring labels")
def _transferred(
    progress: Progress,
    run: Run,
    activity: GeneMeasure,
    origin: Database | tuple[GeneMeasure, Groups],
    column: str,
) -> pd.DataFrame:
    if isinstance(origin, Database):
        reference = databases.table_of(origin).xs(column)["million"].unstack("type")
    else:
        reference = _per_million(*origin).T
    result, cells = loaded.result(run), np.flatnonzero(run.mask())
    found = transfer.transfer_labels(
        activity.columns, activity.names, reference, cells, result.embedding[result.shown], progress
    )
    return found.set_axis(loaded.cells(run.dataset).index[cells])
