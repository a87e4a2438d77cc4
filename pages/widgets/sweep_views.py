"""Sweeps around a run."""

import os
import re
from typing import Any

import streamlit as st

from pages.widgets import jobs, loaded, place
from pages.widgets.charts import one_of, saved_chart, toolbar
from pages.widgets.sweep_jobs import finished, start
from pages.widgets.text import md, problem
from pages.widgets.trainer import open_trainer
from peakscope.analysis.cell_columns import likeliest_types
from peakscope.analysis.stability import (
    FIT,
    KAPPA,
    STABILITY,
    recommend,
)
from peakscope.errors import InputError
from peakscope.figures.sweeps import curves, grid
from peakscope.pipelines.plan import mark_sets
from peakscope.progress import duration
from peakscope.server.launch import SCHEDULER_VARIABLE
from peakscope.workspace.jobs import jobs_of
from peakscope.workspace.projects import Project
from peakscope.workspace.queue import expected_seconds
from peakscope.workspace.records import made_at
from peakscope.workspace.resources import find_resource
from peakscope.workspace.runs import Run
from peakscope.workspace.sweeps import MARKS, Plan, Sweep, plan_sweep, sweeps_of

_SUGGESTED = {
    "scagde": {
        "neighbors": "5, 10, 15, 25, 40",
        "clusters": "4, 6, 8, 12, 16",
        "peaks": "2000, 5000, 10000, 30000",
        "weight_graph": "0, 3, 10, 30",
        "weight_kl": "1, 2, 5, 15",
        "weight_bernoulli": "0, 0.3, 1, 3",
        "weight_cluster": "0, 0.3, 1, 3",
    },
    "scdiff": {"neighbors": "5, 10, 15, 25, 40", "depth": "0, 2, 4, 6"},
}


def sweeps(project: Project, run: Run) -> None:
    left, right = st.columns([1, 3.3], gap="medium")
    with left:
        _form(project, run)
    found = {s.id: s for s in sweeps_of(run.dataset)[::-1] if s.plan.grid}
    with right:
        if not found:
            st.info(
                "A sweep trains this run again with other settings and seeds, and scores each "
                "without labels."
            )
            return
        bar = toolbar()
        names = {
            id: f"{' and '.join(map(s.plan.title, s.plan.grid))} ({made_at(id):%d %b %H:%M})"
            for id, s in found.items()
        }
        sweep = found[
            place.choose(
                "Sweep", "sweep", names, bar.selectbox, label_visibility="collapsed", width=320
            )
        ]
        with st.container():
            is_done = finished(project, sweep)
        _results(project, sweep, is_done, bar)


def _form(project: Project, run: Run) -> None:
    base, choice = run.request(), run.record.choice
    titles = Plan(base=base, grid={}, seeds=1).title
    options = [*_SUGGESTED[run.method], *[MARKS] * bool(choice and choice.marks)]
    varied = st.multiselect("Vary", options, options[:1], format_func=titles, max_selections=2)
    values: dict[str, list[Any]] = {}
    for name in varied:
        if name == MARKS and choice:
            marks = {id: find_resource(id).mark for id in choice.marks}
            values[name] = [
                [id for id in marks if marks[id] in chosen]
                for chosen in mark_sets(list(set(marks.values())))
            ]
        else:
            values[name] = re.findall(
                r"[^\s,;]+",
                st.text_input(f"Values of {titles(name)}", _SUGGESTED[run.method][name]),
            )
    seeds = st.number_input("Seeds", 1, 20, 3)
    try:
        plan = plan_sweep(run.dataset, base, values, seeds, run.id)
    except InputError as error:
        problem(str(error))
        return
    st.button(
        "Start the sweep",
        type="primary",
        disabled=not varied,
        on_click=start,
        args=(project, run, plan),
        width="stretch",
    )
    n = len(plan.trainings)
    st.caption(
        f"{n} trainings, in about {duration(0.7 * n * expected_seconds(project, base))}. You can "
        "keep working."
    )
    with st.expander("Use a cluster"):
        st.text_input(
            "Dask scheduler",
            os.environ.get(SCHEDULER_VARIABLE, ""),
            key="scheduler",
            persist_state="session",
            placeholder="tls://node:8786",
            help="Its workers must see this project's folder. Leave it empty to train here.",
        )


def _results(project: Project, sweep: Sweep, is_done: bool, bar: Any) -> None:
    plan, labels = sweep.plan, loaded.columns(sweep.dataset)[0]
    column = (
        place.get("labels")
        if place.get("labels") in labels
        else next(iter(likeliest_types(labels)), None)
    )
    known = labels[column][sweep.mask()] if column else None
    table = sweep.table(known if known is not None and known.notna().any() else None)
    if len(table):
        advice = recommend(table, plan.current) if is_done else None
        scores = [
            name
            for name in (FIT, KAPPA, STABILITY, "ARI")
            if name in table and table[name].notna().any()
        ]
        varied = [plan.title(name) for name in plan.grid]
        if len(varied) == 1:
            figure = curves(table, varied[0], scores, advice.point if advice else -1)
        else:
            figure = grid(table, varied[0], varied[1], one_of(bar, "Score", scores))
        saved_chart(figure, "sweep", table.set_index("point"), bar)
        if advice:
            verb = "Keep" if advice.point == plan.current else "Recommended:"
            st.success(md(f"{verb} {plan.describe(advice.point)}. {advice.reason}"))
            _pick(project, plan, advice.point)
        hidden = (
            ""
            if plan.base.choice
            else "Each training sees 90% of the counts, and its clusters predict the rest. "
        )
        against = f" ARI is against {column}, and plays no part in the advice." * ("ARI" in table)
        st.caption(md(f"{hidden}Stability is the ARI between seeds.{against}"))
    with bar.popover("Delete", icon=":material/delete:", type="tertiary", key=f"delete {sweep.id}"):
        st.button("Delete this sweep", on_click=_delete, args=(project, sweep))


def _delete(project: Project, sweep: Sweep) -> None:
    for job in jobs_of(project):
        if job.request.name == sweep.id:
            job.cancel()
    sweep.delete()


def _pick(project: Project, plan: Plan, best: int) -> None:
    with toolbar():
        point = st.selectbox(
            "Settings",
            range(len(plan.points)),
            best,
            plan.describe,
            label_visibility="collapsed",
            width=380,
        )
        if st.button("Make this a run", icon=":material/play_arrow:"):
            jobs.submit(project, plan.request(point))
            open_trainer(plan.base.task)
