"""What groups are in my sample?"""

import streamlit as st

from pages.widgets import batches, jobs, loaded, place, training
from pages.widgets.group_views import suspects
from pages.widgets.text import md
from pages.widgets.trainer import Trainer
from peakscope.workspace.filters import load_filter
from peakscope.workspace.runs import Run


def side_by_side(*columns: list[str], sliders: bool = False) -> None:
    for column, names in zip(st.columns(len(columns)), columns, strict=True):
        with column:
            trainer.controls.draw(names, sliders=sliders)


def headline(run: Run) -> str:
    n = len(run.record.colors)
    how = "" if run.settings["clusters"] else "chosen automatically, "
    return f"**{n} cluster{'s' * (n > 1)}** :gray[({how}{run.record.seconds:.1f} s)]"


st.title("Cluster")
within = place.project()
if within and (demo := jobs.follow(within, lambda request: request.task == "demo")):
    st.markdown("Simulating the demo's cells, and clustering them.")
    jobs.progress(demo)
    training.taking_shape(demo)
    st.stop()
if within and not within.datasets():
    jobs.last_failure(within, lambda request: request.task == "demo")

trainer = Trainer(*place.with_data(within), "cluster")
job, run = trainer.job, trainer.run
left, right = st.columns([1, 2.6], gap="medium")
with left.container(gap="xsmall"):
    trainer.buttons()
    if (kept := load_filter(trainer.dataset, trainer.filter)).id:
        st.caption(md(f"On {kept.cells.sum():,} cells: {kept.name}"))
    if kept.is_selection:
        st.button(
            "Use all cells",
            type="tertiary",
            icon=":material/close:",
            on_click=trainer.use_all_cells,
        )
    trainer.controls.draw(["clusters"])
    trainer.controls.draw(["neighbors"], sliders=True)
    side_by_side(["peaks"], ["seed"])
    batches.batch_control(trainer.controls, trainer.dataset)
    st.caption("Loss weights")
    side_by_side(
        ["weight_graph", "weight_bernoulli"], ["weight_kl", "weight_cluster"], sliders=True
    )
    trainer.advanced()
with right.container(key="status"):
    trainer.status(f"cluster {kept.cells.sum():,} cells", headline)
with right.container():
    if job and not (run and job.request.preview):
        training.taking_shape(job)
    elif run:
        batches.cluster_map(run, training.MAP_HEIGHT)
with right.container():
    if job and not (run and job.request.preview):  # redrawing would slow a preview down
        training.live_losses(job)
    elif run:
        batches.coinciding(trainer.dataset, run.settings.get("batch"))
        suspects(trainer.dataset, loaded.spread(trainer.dataset, loaded.groups(run)[1]))
        if (losses := st.expander("Training losses", key="losses shown", on_change="rerun")).open:
            with losses:
                training.finished_losses(run)
