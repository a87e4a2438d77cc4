"""The groups as wholes: their make-up by sample, and how alike they are."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from pages.widgets import computed, loaded, place
from pages.widgets.charts import saved_chart, toolbar
from pages.widgets.scope import COLUMN, Scope
from pages.widgets.text import md
from peakscope.analysis.batches import lone_groups
from peakscope.analysis.cell_columns import donor_column
from peakscope.analysis.groups import Groups, correlation
from peakscope.analysis.suspects import suspect_groups
from peakscope.figures.by_group import make_up
from peakscope.figures.heatmaps import heatmap
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.samples import sample_column


def composition(scope: Scope) -> None:
    columns = {n: c for n, c in scope.label_columns.items() if COLUMN + n != scope.grouping.id}
    if not columns:
        place.lacking(
            "These cells have no column of samples.",
            "pages/data.py",
            "Add a cell table on the Data page",
        )
    bar = toolbar()
    order = sorted(columns, key=lambda name: name != donor_column(columns))
    name = bar.selectbox("By", order, width=220, label_visibility="collapsed")
    table = pd.crosstab(columns[name].array, scope.groups.labels.array, rownames=[name])
    if bar.toggle("One bar for each group"):
        figure = make_up(table.T)
    else:
        figure = make_up(table, scope.groups.palette)
    saved_chart(figure, "composition", table, bar)


def suspects(dataset: Dataset, groups: Groups) -> None:
    """Points out groups that stand apart for a technical reason."""
    sample = sample_column(dataset, loaded.columns(dataset)[0])
    if sentences := _suspicions(dataset, groups, sample):
        st.warning(md(" ".join(sentences)), icon=":material/warning:")


@lru_cache(maxsize=8)
def _suspicions(dataset: Dataset, groups: Groups, sample: str | None) -> list[str]:
    (columns, numbers), grouped = loaded.columns(dataset), groups.codes >= 0
    labels = groups.labels.set_axis(loaded.cells(dataset).index)[grouped]
    sentences = suspect_groups(labels, pd.DataFrame(numbers)[grouped])
    return sentences + (lone_groups(labels, columns[sample][grouped]) if sample else [])


def likeness(scope: Scope) -> None:
    bar, groups = toolbar(), scope.groups
    table = correlation(computed.profile_of(computed.columns(scope.dataset), groups), groups.names)
    figure = heatmap(table, "Pearson correlation", 500, limits=(min(table.min(axis=None), 0.9), 1))
    with st.container(width=max(760, 22 * len(table))):
        saved_chart(figure, "correlation", table, bar)
    bar.caption(
        "Of log counts per million, over all peaks. A small group is noisy, so it looks less alike."
    )
