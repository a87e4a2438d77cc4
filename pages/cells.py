"""The map by anything; naming, merging and splitting groups; genes by group."""

from functools import partial

import streamlit as st

from pages.widgets import gene_views, group_views
from pages.widgets.agreement import agreement_panel
from pages.widgets.cell_map import cell_map
from pages.widgets.charts import download, one_of, panes, tabs
from pages.widgets.editing import edit_panel
from pages.widgets.scope import Scope, scope_bar
from peakscope.server.downloads import RESULT, url
from peakscope.workspace.exports import cell_csv

AGREEMENT, EDIT = "Compare with labels", "Edit groups"


def map_and_panel(scope: Scope) -> None:
    if scope.parts:
        cell_map(scope)
        return
    # The editor stays beside the map, however many groups there are.
    is_editing = st.session_state.get("one of Panel") == EDIT or not scope.label_columns
    left, right = panes([1.6, 1], 0 if is_editing else len(scope.groups.names))
    panel = one_of(right, "Panel", [AGREEMENT, EDIT]) if scope.label_columns else EDIT
    with left:
        lassoed = cell_map(scope, lasso=panel == EDIT)
        if scope.is_from_these_counts:
            group_views.suspects(scope.dataset, scope.groups)
    with right:
        if panel == EDIT:
            edit_panel(scope, lassoed)
        else:
            agreement_panel(scope)


scope = scope_bar("Cells", can_split=True)
if scope.run:
    with st.sidebar.popover("Download result", icon=":material/download:", width="stretch"):
        st.link_button("Everything (h5ad)", url(scope.project, scope.run, RESULT), width="stretch")
        download("Cell table (CSV)", partial(cell_csv, scope.run), "cells.csv")
views = {
    "Map": map_and_panel,
    "Genes": gene_views.listed_genes,
    "Marker genes": gene_views.marker_genes,
    "Composition": group_views.composition,
    "Correlation": group_views.likeness,
}
tabs(views, "cells view", scope)
