"""The table of links, each of which opens on the Genome page."""

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import computed, enriched, linked, loaded, place
from pages.widgets.charts import one_of, saved_chart, table_height, toolbar
from pages.widgets.enriched import FORMATS, HEIGHT
from pages.widgets.scope import Scope
from peakscope.analysis import links
from peakscope.figures.enrichment import by_distance
from peakscope.genome.window import Window

_ROWS, _AROUND = 1_000, 60_000


def link_table(scope: Scope) -> None:
    if not computed.has_loci(scope.dataset):
        computed.lacking_genes(scope.dataset)
    run, bar = scope.trained("Linking peaks"), toolbar()
    kinds = linked.kinds(scope)
    kind = one_of(bar, "Links", kinds) if len(kinds) > 1 else linked.PEAKS
    if len(kinds) == 1:
        bar.markdown("**Nearby peaks that open in the same cells**")
    found, tested = linked.links_of(scope, kind)
    table = _named(scope, found, kind)
    left, right = st.columns([1.7, 1], gap="medium")
    with left:
        head = toolbar()
        wanted = enriched.search(head, "A gene or peak")
        enriched.table_download(table.set_index("peak"), "links", head)
        head.markdown(
            f"**{len(table):,} links** of {tested['pairs'].sum():,} pairs", width="stretch"
        )
        if wanted:
            texts = table.filter(regex="peak|gene").astype(str).items()
            hits = [text.str.contains(wanted, case=False, regex=False) for _, text in texts]
            table = table[np.any(hits, axis=0)]
        event = st.dataframe(
            table.head(_ROWS),
            height=table_height(table, HEIGHT - 20),
            hide_index=True,
            column_config=FORMATS | {"r": FORMATS["fold"]},
            on_select="rerun",
            selection_mode="single-cell",
        )
        for row, _ in event["selection"]["cells"]:
            _open(scope, found.loc[table.index[row]], kind)
    with right:
        saved_chart(by_distance(tested, HEIGHT), "links_by_distance", tested, bar)
    more = " With RNA from the same cells, peaks also link to genes." * (not scope.dataset.rna_path)
    st.caption(
        f"Pearson's r within {links.REACH // 1000} kb, across {len(linked.pools(run).names)} "
        f"pools of similar cells that share no cell (t test; r over {links.LEAST_R}, FDR under "
        f"{links.FDR}). Opening together does not prove contact. Click a link to see it.{more}"
    )


def _named(scope: Scope, found: pd.DataFrame, kind: str) -> pd.DataFrame:
    names = found[["peak"]].assign(
        **{"gene" if kind == linked.GENES else "other peak": found["other"]}
    )
    if kind == linked.PEAKS and "gene" in (about := computed.peak_table(scope.dataset)):
        names["nearest gene"] = found["peak"].map(about.groupby("peak")["gene"].first())
    return names.assign(kb=(found["end"] - found["start"]) // 1000).join(found[["r", "p", "FDR"]])


def _open(scope: Scope, link: pd.Series, kind: str) -> None:
    peaks, span = loaded.peaks(scope.dataset), Window.of(link)
    ends = [link["peak"]] if kind == linked.GENES else [link["peak"], link["other"]]
    marked = " ".join(str(Window.of(peak)) for _, peak in peaks.loc[ends].iterrows())
    place.go(locus=str(span.resized(span.width + _AROUND)), marked=marked)
    if kind == linked.GENES:
        place.go(gene=link["other"])
    st.session_state[linked.SHOWN] = [kind]
    st.switch_page("pages/genome.py")
