"""The Quality tab's plots, each with its limits."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.widgets.charts import chart, save_menu
from pages.widgets.quality_peaks import Draft
from peakscope.figures import quality as figures
from peakscope.prepare import measures as m
from peakscope.workspace.quality import Rules

HELP = {
    m.COUNTS: "Too few say little about a cell; far too many may be a clump of nuclei.",
    m.OPEN_PEAKS: "The peaks in which the cell has any count.",
    m.TSS: "How much more often Tn5 cut at the starts of genes than 2 kb away. Low in dead cells.",
    m.IN_PEAKS: "The share of the cell's cuts that lie in peaks. Low where the DNA was loose.",
    m.NUCLEOSOME: "Fragments that span one nucleosome, for each that spans none. High in "
    "nuclei that Tn5 barely reached.",
    m.MITOCHONDRIAL: "The share of the cell's fragments that come from mitochondria.",
    m.DOUBLET_SCORE: "How much the cell resembles two cells of different types added together, "
    "from 0 to 1. Cells on their way from one type to another can score high too.",
}
_CURVES = {
    m.SIZES: (
        "Fragment sizes",
        "A good library has a hill under 100 bases, and one more for each nucleosome.",
        ("Bases", "% of fragments"),
    ),
    m.PROFILE: (
        "Cuts around genes' starts",
        "A good library has a sharp peak, several times its surroundings.",
        ("Bases from the start of a gene", "Enrichment"),
    ),
}
_DEPTHS = (m.COUNTS, m.OPEN_PEAKS)


def measure_card(
    draft: Draft, rules: Rules, library: str, values: pd.Series, out: pd.Series | None
) -> None:
    name = str(values.name)
    limits, log = rules.limits[library][name], name in _DEPTHS
    n_out = 0 if out is None else int(out[values.index].sum())
    numbers = partial(figures.histogram, values, *limits, log)
    title = f"**{name}**" + f" :gray[· {n_out:,} left out]" * bool(n_out)
    _plot(title, HELP[name], name, figures.distribution(values, *limits, log), numbers)
    if name == m.DOUBLET_SCORE and values.median() >= m.BLIND_MEDIAN:
        st.caption("These cells are too alike, or too shallow, for the score to say much.")
    keys = [f"quality.{draft.id}.{library}.{name}.{side}" for side in ("low", "high")]

    def change() -> None:
        ranges = rules.limits[library] | {name: tuple(st.session_state[key] for key in keys)}
        draft.change(limits=rules.limits | {library: ranges})

    step = 10.0 if log else 0.1 if values.median() > 1 else 0.01
    sides = zip(st.columns(2, gap="xsmall"), ("At least", "At most"), keys, limits, strict=True)
    for column, label, key, limit in sides:
        st.session_state[key] = limit
        column.number_input(
            label, 0.0, value=None, step=step, format="%.0f" if log else "%g",
            key=key, on_change=change, placeholder="No limit",
        )  # fmt: skip


def knee_card(points: pd.DataFrame, library: str) -> None:
    if (own := points["library"] == library).any():
        points = points[own]
    help = "Cells are the plateau on the left; past its knee come droplets without a nucleus."
    _plot("**Knee plot**", help, "knee", figures.knee(points), lambda: points)
    st.caption(
        "The grey barcodes are background, and were left out when the data was opened."
        if not points["is_cell"].all()
        else "No barcodes look like background, so all were taken as cells."
    )


def curve_card(name: str, points: pd.DataFrame) -> None:
    title, help, axes = _CURVES[name]
    table = points[["x", "y"]].set_axis(list(axes), axis=1)
    _plot(f"**{title}**", None, title, figures.curve(points, *axes), lambda: table)
    st.caption(help)


def slug(name: str) -> str:
    return "_".join(name.lower().replace("'", "").split())


def _plot(
    title: str, help: str | None, name: str, figure: go.Figure, numbers: Callable[[], pd.DataFrame]
) -> None:
    name = f"quality_{slug(name)}"
    with st.container(horizontal=True, vertical_alignment="center", gap=None, wrap=False):
        st.markdown(title, help=help, width="stretch")
        save_menu(figure, name, numbers)
    chart(figure, name, tools=False)
