"""What the Regulation page's tests share: the sets of peaks, and how results are shown."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import computed, loaded, place
from pages.widgets.charts import download, saved_chart, table_height
from pages.widgets.scope import Scope
from peakscope.analysis.enrichment import Sets, leaders
from peakscope.analysis.markers import FDR
from peakscope.figures.enrichment import named_heatmap, strengths
from peakscope.io.tables import to_csv
from peakscope.workspace.peak_sets import peak_sets

HEIGHT = 440
MARKERS, SAVED, SELECTED = "Marker peaks", "Gained and lost peaks", "Selected by the model"
_ROWS, _NAMES = 500, 26
_number = st.column_config.NumberColumn
FORMATS: dict[str, Any] = dict.fromkeys(("set", "size", "z", "p")) | {
    "found": _number(format="%.4g"),
    "expected": _number(format="%.1f", help="In as many matched peaks or genes"),
    "fold": _number(format="%.2f"),
    "FDR": _number(format="%.1e"),
}


@dataclass(frozen=True)
class PeakSets:
    """Equal if they hold the same, so that they can be a cache's key."""

    members: Sets = field(compare=False)
    digest: tuple[tuple[str, bytes], ...]

    @classmethod
    def of(cls, members: Sets) -> "PeakSets":
        members = {name: rows for name, rows in members.items() if len(rows)}
        digests = [(n, hashlib.sha256(rows.tobytes()).digest()) for n, rows in members.items()]
        return cls(members, tuple(digests))


def source_of(scope: Scope, bar: DeltaGenerator, *more: str) -> str:
    """The kind of peak sets that the user wants tested, or one of `more`."""
    if not computed.has_loci(scope.dataset):
        computed.lacking_genes(scope.dataset)
    has = {
        MARKERS: True,
        SAVED: bool(peak_sets(scope.dataset)),
        SELECTED: scope.run and scope.run.method == "scagde",
    }
    return select(bar, "Test", [name for name, is_there in has.items() if is_there] + [*more], 200)


def sets_of(scope: Scope, source: str) -> PeakSets:
    members: Sets
    if source == SAVED:
        members = peak_sets(scope.dataset)
    elif source == SELECTED and scope.run:
        members = {"Selected peaks": np.flatnonzero(loaded.result(scope.run).var["selected"])}
    else:
        members = computed.markers(computed.columns(scope.dataset), scope.groups, "depth").best()
    if not (sets := PeakSets.of(members)).members:
        place.lacking("There are no such peaks to test.", "pages/peaks.py", "See the Peaks page")
    return sets


def select(bar: DeltaGenerator, label: str, options: Any, width: int = 170) -> str:
    """The choice follows the user to other tabs that offer it."""
    state, options = st.session_state, list(options)
    key, kept = f"select.{label}", f"selected.{label}"
    state[key] = state.get(kept) if state.get(kept) in options else options[0]
    return bar.selectbox(
        label,
        options,
        key=key,
        on_change=lambda: state.update({kept: state[key]}),
        label_visibility="collapsed",
        width=min(max(width, 60 + 7 * max(map(len, options))), max(width, 420)),
    )


def search(bar: DeltaGenerator, hint: str) -> str:
    return bar.text_input(
        hint, placeholder=hint, icon=":material/search:", label_visibility="collapsed", width=250
    ).strip()


def listing(table: pd.DataFrame, kind: str, head: DeltaGenerator, unit: str) -> pd.DataFrame:
    """One set's results, with a choice of the set and a download of them all. Gives its rows."""
    rows = table[table["set"] == select(head, "Results for", table["set"].unique())]
    passed = (rows["FDR"] < FDR).sum()
    table_download(table.rename(columns={"name": kind}).set_index("set"), f"{kind}s", head)
    enriched = f"{passed:,} {kind}{'s' * int(passed != 1)} at FDR < {FDR}"
    head.caption(f"{enriched} in {rows['size'].iloc[0]:,} {unit}", width="stretch")
    formats = FORMATS | {"name": st.column_config.TextColumn(kind, width=190)}
    height = table_height(rows, HEIGHT - 20)
    st.dataframe(rows.head(_ROWS), height=height, hide_index=True, column_config=formats)
    return rows


def table_download(table: pd.DataFrame, name: str, head: DeltaGenerator) -> None:
    with head.container(width=80):
        download("CSV", lambda: to_csv(table), f"{name}.csv")


def overview(table: pd.DataFrame, name: str, head: DeltaGenerator) -> None:
    """A heatmap of each set's first few."""
    limit = FDR if (table["FDR"] <= FDR).any() else 1.0
    best = leaders(table, max(1, _NAMES // len(leaders(table, 1, limit))), limit)
    numbers = strengths(table, list(dict.fromkeys(n for names in best.values() for n in names)))
    top = max(4.0, float(numbers.max(axis=1).median()))
    height = min(HEIGHT, 220 + 25 * len(numbers))
    saved_chart(named_heatmap(numbers, "-log10 FDR", height, (0, top)), name, numbers, head)
