"""Groups against a column of known labels: scores and the confusion matrix."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from pages.widgets import loaded, place
from pages.widgets.charts import chart, save_menu, toolbar
from pages.widgets.scope import COLUMN, Scope
from peakscope.analysis import metrics
from peakscope.analysis.cell_columns import likeliest_types
from peakscope.analysis.groups import Groups
from peakscope.figures.confusion import confusion_matrix
from peakscope.workspace.datasets import Dataset

_HELP = {
    "ARI": "Adjusted Rand index: 1 is full agreement, 0 is chance.",
    "NMI": "Normalised mutual information: how much the clusters tell of the labels, from 0 to 1.",
    "F1": "Each label is paired with one cluster; this is their mean F1, from 0 to 1.",
    "V-measure": "Balances pure clusters against whole labels, from 0 to 1.",
    "Homogeneity": "1 if each cluster holds one label only.",
    "Accuracy": "The share of cells given their known type.",
    "Kappa": "Cohen's kappa: accuracy beyond chance, where 1 is perfect and 0 is guessing.",
    "Macro F1": "The mean F1 over types, so that rare types count as much as common ones.",
    "Weighted F1": "The mean F1 over types, weighted by their sizes.",
    "Imbalance": "Of the reference: 0 if its types are equal in size, near 1 if one is nearly all.",
    "Silhouette (ASW)": "How far apart the labels lie in the embedding, from -1 to 1.",
    "Calinski-Harabasz": "Spread between labels over spread within them; higher is better.",
    "Davies-Bouldin": "How much labels overlap in the embedding; lower is better.",
}


def agreement_panel(scope: Scope) -> None:
    labels, run = scope.label_columns, scope.run
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    name = place.choose(
        "Compare with", "labels", {n: n for n in likeliest_types(labels)}, bar.selectbox
    )
    if scope.grouping.id == COLUMN + name:
        st.info("The groups are this same column. Choose other groups, or another column.")
        return
    scores, table = _agreement(scope.dataset, scope.groups, name)
    if table.empty:
        st.info("No cell in these groups has such a label.")
        return
    with toolbar():
        show_scores({score: scores[score] for score in ("ARI", "NMI", "F1")})
        more = st.popover("More", key="more scores", on_change="rerun")
    if more.open:
        with more:
            show_scores({score: scores[score] for score in ("V-measure", "Homogeneity")})
            if run:
                result, known = loaded.result(run), labels[name][run.mask()]
                show_scores(metrics.separation(known, result.embedding[result.shown]))
    figure = confusion_matrix(table, "Group", height=350)
    chart(figure, "confusion")
    if missing := int(labels[name][scope.groups.codes >= 0].isna().sum()):
        st.caption(f"{missing:,} cells without a label are left out.")
    with bar:
        save_menu(figure, "confusion", lambda: table)


def show_scores(scores: dict[str, float]) -> None:
    for score, value in scores.items():
        st.metric(score, f"{value:,.3f}" if value < 100 else f"{value:,.0f}", help=_HELP[score])


@lru_cache(maxsize=32)
def _agreement(
    dataset: Dataset, groups: Groups, column: str
) -> tuple[dict[str, float], pd.DataFrame]:
    known, found = loaded.columns(dataset)[0][column], groups.labels
    if known[groups.codes >= 0].isna().all():
        return {}, pd.DataFrame()
    return metrics.agreement(known, found), metrics.confusion(known, found)
