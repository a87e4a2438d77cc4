"""Pictures of a training, while it runs and afterwards."""

import streamlit as st

from pages.widgets.charts import chart, save_menu
from peakscope.figures import maps
from peakscope.figures.losses import loss_curves
from peakscope.prepare.plane import principal_plane
from peakscope.workspace.jobs import Job
from peakscope.workspace.runs import Run

MAP_HEIGHT = 500
_SNAPSHOT_HEIGHT = 410  # with the losses below it on the screen
_REDRAW_SECONDS = 0.7  # more often, drawing would slow the training down


@st.fragment(run_every=_REDRAW_SECONDS)
def taking_shape(job: Job) -> None:
    with st.container(height=_SNAPSHOT_HEIGHT, border=False):
        if (snapshot := job.snapshot()) is not None:
            chart(maps.plain(principal_plane(snapshot), _SNAPSHOT_HEIGHT - 50), "snapshot")
            st.caption("The embedding as it trains, in its two main directions.")


@st.fragment(run_every=_REDRAW_SECONDS)
def live_losses(job: Job) -> None:
    if (status := job.status()) and len(status.losses):
        chart(loss_curves(status.losses), "live-losses")


def finished_losses(run: Run) -> None:
    losses = run.losses()
    if losses.empty:  # a baseline
        return
    figure = loss_curves(losses)
    chart(figure, "losses")
    save_menu(figure, "losses", lambda: losses.set_index("stage"))
