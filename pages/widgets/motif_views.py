"""Known and new motifs in sets of peaks."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import enriched, loaded, scanned
from pages.widgets.charts import one_of, panes, saved_chart, toolbar
from pages.widgets.enriched import FORMATS, HEIGHT, PeakSets
from pages.widgets.scanned import Scan
from pages.widgets.scope import Scope
from pages.widgets.waiting import remembered
from peakscope.analysis import discovery, motifs
from peakscope.analysis.enrichment import among, enrichment, leaders
from peakscope.analysis.markers import FDR
from peakscope.figures.enrichment import upset
from peakscope.figures.logos import logos
from peakscope.io.motifs import Motifs
from peakscope.io.sequence import open_sequence
from peakscope.progress import Progress

_LOGOS, _SHARED = 6, 40
_MATCHED = "peaks matched for GC, accessibility and width"


def known_motifs(scope: Scope) -> None:
    bar = toolbar()
    source = enriched.source_of(scope, bar)
    scan = scanned.scan_of(scope, bar)
    table = _known(scan, enriched.sets_of(scope, source))
    picture = one_of(bar, "Motif picture", ["Heatmap", "Logos", "Shared"])
    left, right = panes([1, 1.1], len(scope.groups.names))
    with left:
        rows = enriched.listing(table, "motif", toolbar(), "peaks")
    with right:
        if picture == "Heatmap":
            enriched.overview(table, "known_motifs", bar)
        elif picture == "Logos":
            first = {name: scan.motifs[name] for name in rows["name"][:_LOGOS]}
            saved_chart(logos(first), "logos", _numbers(first), bar)
        elif best := leaders(table, _SHARED, FDR):
            pairs = pd.Series(best, name="motif").explode().rename_axis("set").to_frame()
            saved_chart(upset(best, HEIGHT), "shared_motifs", pairs, bar)
            st.caption(f"Of each set's first {_SHARED} motifs, those in exactly the marked sets.")
        else:
            st.info("No motif is enriched in any set.")
    st.caption(f"Found: peaks with the motif. Expected: among as many {_MATCHED}. {scan.credit}")


def new_motifs(scope: Scope) -> None:
    bar = toolbar()
    source = enriched.source_of(scope, bar)
    scan, sets = scanned.scan_of(scope, bar), enriched.sets_of(scope, source)
    name = enriched.select(bar, "Results for", sets.members)
    found, table = _new(scan, PeakSets.of({name: sets.members[name]}))
    left, right = st.columns([1, 1.5], gap="medium")
    with left:
        marks = np.where(table["FDR"] < FDR, "", "noise: ")
        marked = {mark + name: found[name] for mark, name in zip(marks, table["name"], strict=True)}
        saved_chart(logos(marked), "new_motifs", _numbers(found), bar)
    with right:
        formats = FORMATS | {"name": "motif", "likeness": FORMATS["fold"]}
        st.dataframe(table, hide_index=True, column_config=formats, row_height=60, placeholder="")
    enriched.table_download(table.set_index("name"), "new_motif_tests", bar)
    st.caption(
        f"Learnt from two thirds of the set (of its first {discovery.MOST_PEAKS:,} peaks, if it is "
        f"larger), and tested on the other {table['size'].iloc[0]:,} against {_MATCHED}; one with "
        f"an FDR over {FDR} is noise. Likeness is the correlation with the known motif. "
        f"{scan.credit}"
    )


@lru_cache(maxsize=4)
def _known(scan: Scan, sets: PeakSets) -> pd.DataFrame:
    names = pd.Index(list(scan.motifs))
    return enrichment(among(sets.members, scan.rows), scanned.sites(scan), names, scan.strata)


@remembered("Looking for motifs", 32)
def _new(progress: Progress, scan: Scan, sets: PeakSets) -> tuple[Motifs, pd.DataFrame]:
    peaks, genome = loaded.peaks(scan.dataset).iloc[scan.rows], open_sequence(scan.genome.path)
    (members,) = among(sets.members, scan.rows).values()
    found, table = discovery.discover(
        lambda rows: motifs.bases(genome, peaks.iloc[rows]), members, scan.strata, progress
    )
    table = table.join(motifs.best_matches(found, scan.motifs), on="name")
    return found, table


def _numbers(found: Motifs) -> pd.DataFrame:
    rows = {n: pd.DataFrame(m.T, np.arange(m.shape[1]) + 1, [*"ACGT"]) for n, m in found.items()}
    return pd.concat(rows, names=["motif", "place"]).reset_index("place")
