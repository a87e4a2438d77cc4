"""Marker peaks, and the parts that marker genes share with them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import computed, loaded, place
from pages.widgets.charts import clicked, download, one_of, save_menu, table_height, toolbar
from pages.widgets.contrast import lead_to_conditions
from pages.widgets.locus import open_gene, open_peak
from pages.widgets.scope import Scope
from pages.widgets.text import md
from peakscope.analysis.groups import Groups
from peakscope.analysis.markers import FDR, LEAST_FOLD, Markers, Test, raised
from peakscope.figures.heatmaps import heatmap, standardised
from peakscope.figures.volcano import volcano
from peakscope.genome.loci import COLUMNS
from peakscope.io.tables import to_bed, to_csv

HEIGHT = 410
_ROWS = 2_000
_TESTS: dict[Test, str] = {"depth": "Likelihood ratio, adjusted for depth", "wilcoxon": "Wilcoxon"}
_number = st.column_config.NumberColumn
FORMATS: dict[str, Any] = {
    "log2 fold change": _number("log2 FC", format="%.2f", help="log2 fold change"),
    "open in group": _number(
        "in group", format="percent", help="The share of its cells with a count"
    ),
    "open in others": _number("in others", format="percent"),
    "distance": _number("to TSS", format="localized", help="In bases; negative upstream"),
    "FDR": _number(format="%.1e"),
    "z": None,
    "p": None,
}


def marker_peaks(scope: Scope) -> None:
    dataset, bar = scope.dataset, toolbar()
    groups, group = comparison(scope, bar)
    test = bar.selectbox(
        "Test",
        list(_TESTS),
        format_func=_TESTS.__getitem__,
        label_visibility="collapsed",
        width=280,
    )
    found = computed.markers(computed.columns(dataset), groups, test)
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        marker_table(scope, found, group, computed.peak_table(dataset), bar, "peak")
    with right:
        picture = toolbar()
        kind = one_of(picture, "Picture", ["Volcano", "Heatmap"])
        if kind == "Heatmap":
            marker_heatmap(
                scope, found, lambda rows: computed.peak_hints(dataset, rows), "peak", 25, picture
            )
        else:
            peak_volcano(scope, _table(found, group), picture)
    warning = " Wilcoxon takes a difference in depth for a marker." * (test == "wilcoxon")
    caveat(scope, _TESTS[test], warning)


def comparison(scope: Scope, bar: DeltaGenerator) -> tuple[Groups, str]:
    """The groups to test, and the one whose markers are listed."""
    groups = scope.groups.within(computed.columns(scope.dataset).totals > 0)
    if len(groups.names) < 2:
        place.lacking(
            "Markers need at least two groups.", "pages/cluster.py", "Look for more clusters"
        )
    options: dict[str, Any] = {"label_visibility": "collapsed", "width": 180}
    bar.markdown("Markers of")
    group = bar.selectbox("Markers of", groups.names, **options)
    bar.markdown("against")
    others = [name for name in groups.names if name != group]
    other = bar.selectbox("Against", others, index=None, placeholder="all others", **options)
    groups = groups.only([group, other]) if other else groups
    lead_to_conditions(scope, groups, group)
    return groups, group


def marker_table(
    scope: Scope, found: Markers, group: str, about: pd.DataFrame, bar: DeltaGenerator, kind: str
) -> None:
    """`about` has a row for each peak or gene, whose column `kind` names it."""
    tested = _table(found, group)
    hits = raised(tested)
    with bar.popover("Download", icon=":material/download:", type="tertiary"):
        everything = lambda: to_csv(about.join(tested, how="right").set_index(kind))  # noqa: E731
        download(f"All tested {kind}s (CSV)", everything, f"marker_{kind}s.csv")
        if kind == "peak" and computed.has_loci(scope.dataset):
            loci = loaded.peaks(scope.dataset)[COLUMNS].iloc[hits.index].assign(name=group)
            download("Markers (BED)", lambda: to_bed(loci), "marker_peaks.bed")
    searchable(
        scope, about.join(hits, how="right"), kind, f"{len(hits):,} markers of “{md(group)}”"
    )


def searchable(
    scope: Scope,
    table: pd.DataFrame,
    kind: str,
    headline: str,
    on_open: Callable[[], None] = lambda: None,
) -> None:
    """A click on a row opens its peak or gene on the Genome page."""
    with toolbar():
        st.markdown(f"**{headline}**", width="stretch")
        wanted = st.text_input(
            "Search",
            placeholder="Search",
            label_visibility="collapsed",
            width=200,
            icon=":material/search:",
            key=f"search.{kind}",
        ).strip()
    if wanted:
        texts = table.filter(["peak", "gene", "class"]).astype(object).fillna("")
        found = [texts[c].str.contains(wanted, case=False, regex=False) for c in texts]
        table = table[np.any(found, axis=0)]
    event = st.dataframe(
        table.head(_ROWS).round({"open in group": 3, "open in others": 3}),
        height=table_height(table, HEIGHT - 20),
        hide_index=True,
        column_config=FORMATS,
        on_select="rerun",
        selection_mode="single-cell",
    )
    if len(table) > _ROWS:
        st.caption(f"The first {_ROWS:,} are listed; search, or download them all.")
    for row, _ in event["selection"]["cells"]:
        on_open()
        _open(scope, kind, int(table.index[row]), table[kind].iloc[row])


def peak_volcano(scope: Scope, table: pd.DataFrame, bar: DeltaGenerator) -> None:
    is_hit = (table["FDR"] < FDR) & (table["log2 fold change"].abs() > LEAST_FOLD)
    figure = volcano(
        table, is_hit.to_numpy(), lambda rows: computed.peak_hints(scope.dataset, rows), HEIGHT
    )
    clicked(figure, "volcano", lambda point: open_peak(scope.dataset, int(point["customdata"])))
    with bar:
        save_menu(
            figure,
            "volcano",
            lambda: table.set_axis(loaded.peaks(scope.dataset).index[table.index]),
        )


def marker_heatmap(
    scope: Scope,
    found: Markers,
    names: Callable[[np.ndarray], pd.Series],
    kind: str,
    each: int,
    bar: DeltaGenerator | None = None,
) -> None:
    bar, best = bar or toolbar(), found.best(each)
    if not len(rows := np.concatenate(list(best.values()))):
        st.info("No group has a marker.")
        return
    table = pd.DataFrame(
        found.profile.per_million[:, rows].T, names(rows).tolist(), list(found.groups.names)
    )
    blocks = {name: len(part) for name, part in best.items()} if kind == "peak" else None
    figure = heatmap(
        standardised(table),
        "z-score across groups",
        HEIGHT + 20,
        rows=blocks,
        limits=(-2.5, 2.5),
        hints=list(table.index),
    )
    clicked(
        figure, "markers", lambda p: _open(scope, kind, rows[int(p["y"])], table.index[int(p["y"])])
    )
    with bar:
        save_menu(figure, "markers", lambda: table)


def caveat(scope: Scope, test: str, more: str = "") -> None:
    who = (
        "These counts also made the groups, so"
        if scope.is_from_these_counts
        else "If these counts made the groups,"
    )
    st.caption(
        f"{test}, on raw counts. A marker has an FDR under {FDR} and a log2 fold change over "
        f"{LEAST_FOLD}. {who} the p-values are a ranking, not evidence.{more}"
    )


def _open(scope: Scope, kind: str, position: int, name: str) -> None:
    if kind == "peak":
        open_peak(scope.dataset, position)
    else:
        open_gene(scope.dataset, name)


@lru_cache(maxsize=8)
def _table(found: Markers, group: str) -> pd.DataFrame:
    return found.table(group)
