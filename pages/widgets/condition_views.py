"""Two conditions compared: peaks, samples, proportions, and all groups at once."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import computed, loaded, place
from pages.widgets.charts import clicked, download, panes, save_menu, saved_chart, toolbar
from pages.widgets.contrast import Contrast
from pages.widgets.locus import open_peak
from pages.widgets.marker_views import FORMATS, HEIGHT, searchable
from pages.widgets.scope import COLUMN
from pages.widgets.text import md
from peakscope.analysis.conditions import FOLD, MEAN, Changes, cell_counts, proportion_changes
from peakscope.analysis.design import LEAST_CELLS, Design
from peakscope.analysis.markers import FDR
from peakscope.errors import InputError
from peakscope.figures import conditions as figures
from peakscope.figures.volcano import volcano
from peakscope.genome.loci import COLUMNS
from peakscope.io.tables import to_bed, to_csv
from peakscope.workspace.peak_sets import save_peak_set

_number = st.column_config.NumberColumn
_EDGER = "edgeR's quasi-likelihood test of raw counts summed by sample"
_NAMES = {"_index": st.column_config.TextColumn(width=150)}
_COUNT = _number(format="localized")


def changed_peaks(contrast: Contrast) -> None:
    scope, found = contrast.scope, _changes(contrast)
    about, table = computed.peak_table(scope.dataset), found.table
    hint = "Click a peak to see its locus."
    if found.is_tested and not len(found.hits):
        hint = "No clear change here; **All groups** shows whether there is one elsewhere."
    st.caption(f"{_method(contrast, found.design)} {hint}")
    left, right = st.columns([1.4, 1], gap="medium")

    def split() -> None:
        place.go(split=COLUMN + contrast.condition)

    def show(point: dict[str, Any]) -> None:
        split()
        open_peak(scope.dataset, int(point["customdata"]))

    hints = partial(computed.peak_hints, scope.dataset)
    if found.is_tested:
        headline = f"{len(found.gained):,} gained and {len(found.lost):,} lost"
        headline += f" :gray[of {len(table):,} tested, at an FDR under {FDR}]"
        figure = volcano(table, (table["FDR"] < FDR).to_numpy(), hints, HEIGHT - 20)
    else:
        headline = "The largest differences, untested"
        figure = figures.effects(table[FOLD], table[MEAN], hints, HEIGHT - 20)
    with left:
        searchable(
            scope, about.join(table.drop(columns=MEAN), how="right"), "peak", headline, split
        )
    with right:
        with (bar := toolbar()):
            everything = lambda: about.join(table, how="right").set_index("peak")  # noqa: E731
            with st.popover("Download", icon=":material/download:", type="tertiary"):
                download("All compared peaks (CSV)", lambda: to_csv(everything()), "changes.csv")
                _more_downloads(contrast, found)
            save_menu(figure, "changed_peaks", everything)
        _peak_sets(contrast, found, bar)
        clicked(figure, "changes", show)


def samples(contrast: Contrast) -> None:
    found = _changes(contrast)
    table, points = found.design.table, found.components()
    left, right = st.columns([1.2, 1], gap="medium")
    with left:
        figure = figures.sample_map(points, table["condition"], HEIGHT)
        saved_chart(figure, "sample_pca", points, _titled(f"Samples in {contrast.where}"))
    with right:
        table = table.assign(counts=found.counts.sum(axis=0).astype(int))
        if (table["donor"] == table.index).all():
            table = table.drop(columns="donor")
        st.dataframe(
            table.dropna(axis=1, how="all").rename_axis("sample"),
            column_config={"cells": _COUNT, "counts": _COUNT},
        )
        st.caption(
            "A principal component analysis of each sample's summed counts, over the most "
            "variable peaks. If the treatment matters more than chance and donor, the colours part."
        )


def proportions(contrast: Contrast) -> None:
    design = contrast.design
    counts = cell_counts(contrast.scope.groups, design)
    if len(counts) < 2 or not min(design.sizes):
        st.info("Proportions need two groups or more, and cells of both conditions.")
        return
    with st.spinner("Testing the proportions. The first test on a computer takes longer."):
        table = proportion_changes(counts, design).rename_axis("group")
    left, right = panes([1.3, 1], len(contrast.scope.groups.names))
    with left:
        figure = figures.proportions(counts / counts.sum(), design.table["condition"], HEIGHT)
        saved_chart(figure, "proportions", counts, _titled("One dot a sample"))
    with right:
        names = {"control": f"% of {design.control}", "treated": f"% of {design.treated}"}
        table[list(names)] *= 100
        table = table.rename(columns=names)
        with (
            _titled("Mean shares"),
            st.popover("Download", icon=":material/download:", type="tertiary"),
        ):
            download("This table (CSV)", lambda: to_csv(table), "proportion_changes.csv")
        formats = dict.fromkeys(names.values(), _number(format="%.1f"))
        st.dataframe(
            table, column_config=_NAMES | FORMATS | formats | {"FDR": _number(format="%.2g")}
        )
    test = "edgeR's test of cell counts and a t test of shares, whichever is less sure"
    st.caption(
        f"{_method(contrast, design, test)} Shares add up to 100%, so when one group "
        "grows the others shrink."
    )


def all_groups(contrast: Contrast) -> None:
    names, rows = contrast.scope.groups.names, []
    waiting = st.empty()
    for done, name in enumerate(names):
        waiting.progress(done / len(names), f"Testing group {done + 1} of {len(names)}")
        rows.append(_summary(replace(contrast, group=name)))
    waiting.empty()
    table = pd.DataFrame(
        rows, pd.Index(names, name="group"), ["gained", "lost", "peaks", "samples"]
    )
    table = table.astype({"gained": float, "lost": float, "peaks": float})
    left, right = panes([1.3, 1], len(contrast.scope.groups.names))
    with left:
        figure = figures.changes_by_group(table, HEIGHT)
        saved_chart(figure, "changes_by_group", table, _titled("Changed peaks in each group"))
    formats = {"gained": _COUNT, "lost": _COUNT, "peaks": _number("tested", format="localized")}
    right.dataframe(table, column_config=_NAMES | formats, placeholder="")
    st.caption(
        f"At an FDR under {FDR} within each group. A large group has more counts, so it shows "
        "more of its changes; a blank means too few cells, counts or replicates for a test."
    )


def _summary(contrast: Contrast) -> list[Any]:
    try:
        found = contrast.changes()
    except InputError:
        return [np.nan, np.nan, np.nan, ""]
    numbers = [len(found.gained), len(found.lost), len(found.table)]
    control, treated = found.design.sizes
    return [*(numbers if found.is_tested else [np.nan] * 3), f"{treated} against {control}"]


def _changes(contrast: Contrast) -> Changes:
    try:
        return contrast.changes()
    except InputError as error:
        st.info(md(error))
        st.stop()


def _titled(title: str) -> DeltaGenerator:
    bar = toolbar()
    bar.markdown(f"**{md(title)}**", width="stretch")
    return bar


def _more_downloads(contrast: Contrast, found: Changes) -> None:
    dataset = contrast.scope.dataset
    peaks, replicates = loaded.peaks(dataset), found.design.table

    def sums() -> bytes:
        return to_csv(pd.DataFrame(found.counts.astype(int), peaks.index, replicates.index))

    download("Summed counts (CSV)", sums, "summed_counts.csv")
    download("Their samples (CSV)", lambda: to_csv(replicates), "summed_samples.csv")
    for name, rows in {"Gained": found.gained, "Lost": found.lost}.items():
        if len(rows) and computed.has_loci(dataset):
            bed = partial(to_bed, peaks[COLUMNS].iloc[np.sort(rows)])
            download(f"{name} peaks (BED)", bed, f"{name.lower()}_peaks.bed")


def _peak_sets(contrast: Contrast, found: Changes, bar: DeltaGenerator) -> None:
    def keep() -> None:
        what = f"in {contrast.where}, {found.design.treated} against {found.design.control}"
        for name, rows in {"Gained": found.gained, "Lost": found.lost}.items():
            if len(rows):
                save_peak_set(contrast.scope.dataset, f"{name} {what}", np.sort(rows))
                st.toast(md(f"Kept “{name} {what}”."))

    help = "Keeps the gained and the lost peaks, for motifs and gene sets on the Regulation page."
    if len(found.hits):
        icon = ":material/bookmark:"
        bar.button("Keep as peak sets", icon=icon, type="tertiary", help=help, on_click=keep)


def _method(contrast: Contrast, design: Design, test: str = _EDGER) -> str:
    control, treated = design.sizes
    sides = md(f"{treated} {design.treated} against {control} {design.control}")
    few = [r.name for r in contrast.design.replicates if r not in design.replicates]
    left_out = md(f" Left out, with under {LEAST_CELLS} cells: {', '.join(few)}.") * bool(few)
    if not design.has_replicates:
        return (
            f"**No replicates, so no p-values** ({sides}): without two samples of each "
            f"condition, from different donors, chance cannot be told from change. {left_out}"
        )
    factors = " and ".join(design.model()[1])
    allowing = f", allowing for {factors}" * bool(factors)
    return f"{test}. Samples: {sides}{allowing}. {left_out}"
