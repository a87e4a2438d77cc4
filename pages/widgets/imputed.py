"""Imputed values beside the raw ones."""

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import computed, jobs, loaded
from pages.widgets.charts import one_of, panes, saved_chart, toolbar
from pages.widgets.scope import Scope
from peakscope.analysis import recovery
from peakscope.analysis.groups import Groups, profile
from peakscope.figures import by_group, maps
from peakscope.figures.heatmaps import heatmap
from peakscope.workspace.exploring import imputed_map_path
from peakscope.workspace.jobs import Request
from peakscope.workspace.runs import Run

_HEIGHT = 430
_CELLS, _PEAKS = 240, 120


def imputation(scope: Scope) -> None:
    run, bar = scope.trained("Imputation"), toolbar()
    views = {"Heatmaps": _heatmaps, "UMAP and correlation": _as_a_whole}
    view = one_of(bar, "View", list(views))
    groups = scope.groups.within(run.mask())
    if not groups.names:
        st.info("None of the cells in these groups is in the chosen run.")
        return
    views[view](scope, run, groups, bar)
    st.caption(
        "Imputed values are the model's chance that a peak is open, at equal depth. They borrow "
        "from similar cells, so they may rank and draw, but every p-value comes from raw counts."
    )


def _heatmaps(scope: Scope, run: Run, groups: Groups, bar: DeltaGenerator) -> None:
    each = max(2, min(15, _PEAKS // len(groups.names)))
    best = computed.markers(computed.columns(scope.dataset), groups, "depth").best(each)
    if not len(peaks := np.concatenate(list(best.values()))):
        st.info("No group has a marker peak to show.")
        return
    bar.caption(f"Rows: each group's first {each} marker peaks. Columns: a sample of its cells.")
    own = _of_run(groups, run)
    cells, decoder = recovery.some_of_each(own, _CELLS), computed.decoder(run)
    weights = computed.decoder_rows(run, tuple(peaks.tolist()))
    kinds = {
        "Raw": decoder.raw(peaks, cells),
        "Imputed": decoder.chances(weights, cells),
        "Imputed, binary": decoder.binary(weights, cells),
    }
    names = loaded.peaks(scope.dataset).index[peaks], loaded.groups(run)[1].labels.index[cells]
    rows = {name: len(part) for name, part in best.items()}
    across = dict(zip(own.names, np.bincount(own.codes[cells]), strict=True))
    for number, (column, title) in enumerate(
        zip(panes([1, 1, 1], len(scope.groups.names)), kinds, strict=True)
    ):
        table = pd.DataFrame(kinds[title].T, *names).rename_axis(index=None, columns=None)
        legend, limits = ("Chance", None) if title == "Imputed" else (None, (0, 1))
        with column:
            head = toolbar()
            head.markdown(f"**{title}**", width="stretch")
            figure = heatmap(table, legend, _HEIGHT, rows=rows, columns=across, limits=limits)
            saved_chart(figure, f"imputation{number + 1}", table, head)


def _as_a_whole(scope: Scope, run: Run, groups: Groups, bar: DeltaGenerator) -> None:
    if not imputed_map_path(run).exists():
        request = Request(task="imputation", dataset=scope.dataset.id, run=run.id)
        jobs.on_demand(scope.project, request, "Impute and draw")
        return
    with np.load(imputed_map_path(run)) as stored:
        peaks, weights, points = stored["peaks"], stored["weights"], stored["umap"]
    bar.caption(f"Both use {len(peaks):,} peaks, drawn at random.")
    own, counts = _of_run(groups, run), computed.columns(scope.dataset)
    left, right = panes([1.2, 1], len(scope.groups.names))
    with left:
        head = toolbar()
        head.markdown("**UMAP of the imputed values**", width="stretch")
        table = pd.DataFrame(points, loaded.groups(run)[1].labels.index, ["x", "y"])
        saved_chart(
            maps.by_label(points, own.labels, own.palette, _HEIGHT), "imputed_umap", table, head
        )
    with right:
        head = toolbar()
        head.markdown("**Each cell's correlation with its group's mean**", width="stretch")
        opened = profile(counts.only(peaks), groups).opened
        values = recovery.correlations(computed.decoder(run), peaks, weights, own, opened)
        sample = Groups(own.codes[values.index], own.names, own.colors)
        figure = by_group.violins(values, sample, "Pearson correlation", _HEIGHT, top=1)
        saved_chart(figure, "imputed_correlation", values.set_axis(table.index[values.index]), head)


def _of_run(groups: Groups, run: Run) -> Groups:
    return Groups(groups.codes[run.mask()], groups.names, groups.colors)
