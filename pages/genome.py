"""What does this gene's locus look like in each group?"""

import streamlit as st

from pages.widgets import computed, place, track_view
from pages.widgets.charts import save_menu, selectable
from pages.widgets.locus import locus_bar
from pages.widgets.scope import scope_bar
from pages.widgets.text import md
from peakscope.figures.tracks import tracks
from peakscope.genome.window import Window

scope = scope_bar("Genome", can_split=True)
if not computed.has_loci(scope.dataset):
    computed.lacking_genes(scope.dataset)
bar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="locus")
with st.container():
    window, gene = locus_bar(scope.dataset, bar)
with bar:
    view = track_view.view_of(scope, window)
    figure = tracks(view)
    track_view.publication_menu(view)
    save_menu(figure, "tracks", view.numbers)
    track_view.bigwig_menu(scope)
with st.container():
    if gene and not scope.dataset.fragments:
        activity = computed.gene_measures(scope.dataset)[computed.ACTIVITY]
        if absence := activity.absence(gene):
            st.info(md(absence))
main = st.container()
if expressed := track_view.expressed_gene(scope.dataset, view):
    main, side = main.columns([5, 1], gap=None)
    with side:
        track_view.expression(scope, view, figure, expressed)
with main.container(key="genome"):
    shapes = selectable(
        figure, f"tracks-{st.session_state.setdefault('zooms', 0)}", "box", tools=False
    )
for box in shapes["box"][:1]:
    st.session_state["zooms"] += 1
    place.go(locus=str(Window(window.chrom, max(0, int(min(box["x"]))), int(max(box["x"])) + 1)))
    st.rerun()
how = (
    ""
    if scope.dataset.fragments
    else " Without fragments, tracks are per peak; nothing is known between peaks."
)
st.caption(f"Groups share one scale: {view.unit}.{how} Drag across the tracks to zoom in.")
if view.genes is None:
    st.page_link(
        "pages/data.py", label="Add genes on the Data page, to see them and search by name"
    )
