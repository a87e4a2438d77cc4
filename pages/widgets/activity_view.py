"""chromVAR deviations: on the map, by group, and as a map of their own."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import enriched, jobs, loaded, scanned
from pages.widgets.charts import download, one_of, saved_chart, table_height, toolbar
from pages.widgets.enriched import HEIGHT
from pages.widgets.scanned import Scan
from pages.widgets.scope import Scope
from peakscope.analysis.deviations import group_means
from peakscope.analysis.groups import Groups
from peakscope.figures import by_group, maps
from peakscope.figures.enrichment import named_heatmap
from peakscope.io.tables import to_csv
from peakscope.workspace.jobs import Request
from peakscope.workspace.regulation import deviation_map
from peakscope.workspace.runs import Run

_ROWS = 26
_UMAP, _VIOLINS, _HEATMAP, _OWN = "UMAP", "Violins", "Heatmap", "Map by motifs"


def motif_activity(scope: Scope) -> None:
    bar = toolbar()
    scan = scanned.scan_of(scope, bar)
    is_imputed = scope.run and one_of(bar, "Values", ["Raw", "Imputed"]) == "Imputed"
    run = scope.run if is_imputed else None
    picture = one_of(bar, "Activity", [_UMAP] * bool(scope.run) + [_VIOLINS, _HEATMAP, _OWN])
    z, (spread, means) = scanned.activity(scan, run), _summary(scan, run, scope.groups)
    cells, legend = loaded.cells(scope.dataset).index, "deviation z" + " (imputed)" * bool(run)
    left, right = st.columns([1, 1.5], gap="medium")
    with left:
        head = toolbar()
        motif = _motif_table(spread, means, head)
        with head.popover("CSV", type="tertiary", icon=":material/download:"):
            download("By group", lambda: to_csv(means.join(spread)), "deviations_by_group.csv")
            everything = lambda: to_csv(pd.DataFrame(z, cells, means.index))  # noqa: E731
            download("By cell", everything, "deviations_by_cell.csv")
    values = pd.DataFrame({motif: z[:, means.index.get_loc(motif)]}, cells)
    with right:
        if picture == _UMAP and scope.run:
            shown = values[scope.run.mask()]
            colour = shown[motif].rename(f"{motif}, {legend}")
            points, labels = loaded.groups(scope.run)[0], scope.groups.labels[scope.run.mask()]
            names = maps.by_label(points, labels).update_annotations(yshift=18).layout.annotations
            figure = maps.by_number(points, colour, HEIGHT + 30).update_layout(annotations=names)
            saved_chart(figure, "deviation_umap", shown, bar)
        elif picture == _VIOLINS:
            figure = by_group.violins(values, scope.groups, legend, HEIGHT + 30)
            saved_chart(figure, "deviation_violins", values, bar)
        elif picture == _HEATMAP:
            each = max(1, _ROWS // means.shape[1])
            table = means.loc[
                pd.unique(np.concatenate([means[g].nlargest(each).index for g in means]))
            ]
            top = float(table.max(axis=1).median()) or 1.0
            figure = named_heatmap(table, f"mean {legend}", HEIGHT + 30, (-top, top))
            saved_chart(figure, "deviation_heatmap", table, bar)
        else:
            _own_map(scope, scanned.activity_name(scan, run), bar)
    caveat = " Imputed values borrow from similar cells: they rank and draw, but do not test."
    st.caption(
        "chromVAR's z-score of a cell's counts in a motif's peaks, against peaks matched for GC, "
        f"accessibility and width.{caveat * bool(run)} {scan.credit}"
    )


@lru_cache(maxsize=4)
def _summary(scan: Scan, run: Run | None, groups: Groups) -> tuple[pd.Series, pd.DataFrame]:
    """By motif: its variability, and its mean in each group."""
    z, names = scanned.activity(scan, run), pd.Index(list(scan.motifs), name="motif")
    spread = pd.Series(np.nanstd(z, axis=0), names, name="variability")
    return spread, pd.DataFrame(group_means(z, groups).T, names, list(groups.names))


def _motif_table(spread: pd.Series, means: pd.DataFrame, head: DeltaGenerator) -> str:
    """Gives the motif that is clicked, or else the first."""
    wanted = enriched.search(head, "Find a factor, or click one")
    table = spread.to_frame().assign(**{"highest in": means.idxmax(axis=1)})
    table = table.sort_values("variability", ascending=False).reset_index()
    found = table[table["motif"].str.contains(wanted, case=False, regex=False)]
    help = "The standard deviation of its z-scores; about 1 by chance, for raw counts"
    event = st.dataframe(
        found,
        height=table_height(found, HEIGHT - 20),
        hide_index=True,
        column_config={"variability": st.column_config.NumberColumn(format="%.2f", help=help)},
        on_select="rerun",
        selection_mode="single-cell",
    )
    clicked = [
        found["motif"].iloc[row] for row, _ in event["selection"]["cells"] if row < len(found)
    ]
    return [*clicked, *found["motif"][:1], table["motif"].iloc[0]][0]


def _own_map(scope: Scope, name: str, bar: DeltaGenerator) -> None:
    request = Request(task="deviations", dataset=scope.dataset.id, name=name)
    if (points := deviation_map(scope.dataset, name)) is not None:
        groups, cells = scope.groups, loaded.cells(scope.dataset).index
        shown = ~np.isnan(points[:, 0]) & (groups.codes >= 0)
        figure = maps.by_label(points[shown], groups.labels[shown], groups.palette, HEIGHT + 30)
        saved_chart(figure, "deviation_map", pd.DataFrame(points, cells, ["x", "y"])[shown], bar)
    else:
        st.markdown("A UMAP of the cells by their motif deviations alone.")
        jobs.on_demand(scope.project, request, "Draw the map")
