"""Batch correction on the Cluster page: the choice of column, both maps, and the notices."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import loaded
from pages.widgets.charts import chart, one_of, save_menu, toolbar
from pages.widgets.settings import Controls
from pages.widgets.text import md
from peakscope.analysis.batches import is_nested, mixing
from peakscope.analysis.cell_columns import CONDITION, column_like, likeliest_batches
from peakscope.figures import maps
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.runs import Run
from peakscope.workspace.samples import sample_column

_CLUSTERS, _BOTH = "Clusters", "Before and after correction"
_MIXING = (
    "Mixing is how often a cell's neighbours within its cluster come from other batches, "
    "against chance: 0 is apart, 1 is fully mixed. A cluster of one batch is not counted."
)


def batch_control(controls: Controls, dataset: Dataset) -> None:
    labels = loaded.columns(dataset)[0]
    usable = [name for name, column in labels.items() if len(column.cat.categories) > 1]
    controls.draw_choice("batch", likeliest_batches(usable), "No correction")


def cluster_map(run: Run, height: int) -> None:
    """For a corrected run, also both maps side by side."""
    points, clusters = loaded.groups(run)
    batch = loaded.columns_of(run)[0].get(run.settings.get("batch") or "")
    if batch is not None and not np.array_equal(pd.factorize(batch)[0], loaded.result(run).batches):
        st.info(md(f"The column {batch.name} has changed since this run. Press Train to use it."))
        batch = None
    if batch is None or one_of(bar := toolbar(), "Map", [_BOTH, _CLUSTERS]) == _CLUSTERS:
        shorter = 0 if batch is None else 56
        chart(maps.by_label(points, clusters.labels, clusters.colors, height - shorter), "umap")
        return
    by_cluster = bar.toggle("Colour by cluster")
    labels, colors = (clusters.labels, clusters.colors) if by_cluster else (batch, None)
    layouts = {"Uncorrected": loaded.result(run).uncorrected_umap, "Corrected": points}
    scores = _mixing(run, run.dataset)
    titles = [f"{name}: mixing {score}" for name, score in zip(layouts, scores, strict=True)]
    figure = maps.paired(
        dict(zip(titles, layouts.values(), strict=True)), labels, colors, height - 80
    )
    chart(figure, "umap")
    st.caption(_MIXING)

    def numbers() -> pd.DataFrame:
        columns = [f"{name} UMAP {axis}" for name in layouts for axis in (1, 2)]
        table = pd.DataFrame(np.hstack(list(layouts.values())), batch.index, columns)
        return table.assign(batch=batch, cluster=clusters.labels)

    with bar:
        save_menu(figure, "correction", numbers)


def coinciding(dataset: Dataset, batch: str | None) -> None:
    """Points out a batch that cannot be told from the condition."""
    labels = loaded.columns(dataset)[0]
    condition, sample = column_like(labels, CONDITION), sample_column(dataset, labels)
    if batch not in labels or not condition or not is_nested(labels[batch], labels[condition]):
        return
    if sample and is_nested(labels[batch], labels[sample]):
        return  # a sample has one condition by its nature
    st.warning(
        md(
            f"The column {batch} coincides with the condition: no batch holds two conditions. "
            "What differs between the conditions may be technical, and no correction can tell."
        ),
        icon=":material/warning:",
    )


@lru_cache(maxsize=8)
def _mixing(run: Run, _revised: Dataset) -> list[str]:
    result, batch = loaded.result(run), loaded.columns_of(run)[0][run.settings["batch"]]
    groups = pd.Series(result.labels)
    scores = [mixing(z, batch, groups) for z in (result.uncorrected, result.embedding)]
    return [f"{np.nan_to_num(score):.2f}" for score in scores]
