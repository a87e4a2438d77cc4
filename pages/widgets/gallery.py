"""The main figures and tables of a run and its groups, for the Export page and the report."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from pages.widgets import computed, loaded
from pages.widgets.scope import COLUMN, Scope
from peakscope.analysis import metrics
from peakscope.analysis.cell_columns import donor_column, likeliest_types
from peakscope.analysis.groups import correlation
from peakscope.analysis.markers import Markers, raised
from peakscope.figures import by_group, maps
from peakscope.figures.confusion import confusion_matrix
from peakscope.figures.heatmaps import heatmap, standardised
from peakscope.figures.losses import loss_curves
from peakscope.prepare.measures import COUNTS
from peakscope.workspace.runs import Run


def figures(scope: Scope, run: Run) -> dict[str, Callable[[], go.Figure]]:
    """Each is made when it is called."""
    groups, (labels, numbers), mask = scope.groups, loaded.columns(scope.dataset), run.mask()
    points, counts = loaded.groups(run)[0], computed.columns(scope.dataset)
    others = [name for name in likeliest_types(labels) if COLUMN + name != scope.grouping.id]
    found = {
        "Groups on the UMAP": lambda: maps.by_label(
            points, groups.labels[mask], groups.palette, 480
        ),
        "Depth on the UMAP": lambda: maps.by_number(points, numbers[COUNTS][mask], 480),
    }
    if sample := donor_column(others):
        table = pd.crosstab(labels[sample].array, groups.labels.array)
        found["Make-up of each sample"] = lambda: by_group.make_up(table, groups.palette, 380)
    if others and others[0] != sample and labels[others[0]][groups.codes >= 0].notna().any():
        found["Groups against known labels"] = lambda: confusion_matrix(
            metrics.confusion(labels[others[0]], groups.labels), "Group", 480
        )
    if len(groups.names) > 1:
        found["Marker peaks"] = lambda: _marker_map(computed.markers(counts, groups, "depth"), None)
        if measure := next(iter(computed.gene_measures(scope.dataset).values()), None):
            found["Marker genes"] = lambda: _marker_map(
                computed.markers(measure.columns, groups, "welch"), measure.names
            )
        found["Correlation between groups"] = lambda: heatmap(
            correlation(computed.profile_of(counts, groups), groups.names),
            "Pearson correlation",
            480,
        )
    if len(losses := run.losses()):
        found["Losses"] = lambda: loss_curves(losses)
    return found


def marker_table(scope: Scope, each: int | None = None) -> pd.DataFrame:
    """The first markers of each group."""
    found = computed.markers(computed.columns(scope.dataset), scope.groups, "depth")
    about = computed.peak_table(scope.dataset)
    tables = {
        name: about.join(raised(found.table(name))[:each], how="right")
        for name in found.groups.names
    }
    return pd.concat(tables, names=["group"]).droplevel(1)


def _marker_map(found: Markers, genes: pd.Index | None) -> go.Figure:
    best = found.best(25 if genes is None else max(1, 40 // len(found.groups.names)))
    rows = np.concatenate(list(best.values()))
    table = pd.DataFrame(
        found.profile.per_million[:, rows].T,
        None if genes is None else genes[rows].rename(None),
        list(found.groups.names),
    )
    blocks = {name: len(part) for name, part in best.items()} if genes is None else None
    return heatmap(
        standardised(table), "z-score across groups", 520, rows=blocks, limits=(-2.5, 2.5)
    )
