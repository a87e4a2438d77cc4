"""Every run, with its settings and scores; and baselines to set beside it."""

from functools import lru_cache
from typing import Any

import pandas as pd
import streamlit as st
from sklearn.metrics import cohen_kappa_score

from pages.widgets import jobs, loaded, place
from pages.widgets.charts import download, table_height, toolbar
from pages.widgets.stability import stability_of
from pages.widgets.text import md
from pages.widgets.trainer import open_trainer
from peakscope.analysis import metrics
from peakscope.analysis.cell_columns import likeliest_types
from peakscope.analysis.stability import KAPPA, STABILITY
from peakscope.io.tables import to_csv
from peakscope.settings import MODELS, AnnotateSettings, ClusterSettings, Settings
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.jobs import Request
from peakscope.workspace.projects import Project
from peakscope.workspace.runs import Run, runs_of
from peakscope.workspace.sweeps import shown

_MARKED = "background-color: rgba(230, 159, 0, 0.25)"
_SETTINGS: dict[str, type[Settings]] = {"scagde": ClusterSettings, "scdiff": AnnotateSettings}


def runs(project: Project, run: Run) -> None:
    dataset = run.dataset
    listed = [r for r in runs_of(dataset)[::-1] if not r.is_preview or r == run]
    bar, labels = toolbar(), loaded.columns(dataset)[0]
    _baselines(project, run, bar)
    known = None
    if labels:
        names = {name: f"Score against {name}" for name in likeliest_types(labels)}
        known = place.choose(
            "Labels", "labels", names, bar.selectbox, label_visibility="collapsed", width=260
        )
    with st.container():
        _training(project, dataset)
    scores = pd.DataFrame(
        [_scores(r, dataset, known) | {STABILITY: stability_of(r)} for r in listed]
    )
    settings = pd.DataFrame([_settings(r) for r in listed])  # each method has its own
    differing = settings.loc[:, settings.nunique() > 1].fillna("")
    about = pd.DataFrame(
        {"★": ["★" * r.note.starred for r in listed], "Run": [r.name for r in listed]}
    )
    table = pd.concat([about, scores.dropna(axis=1, how="all"), differing], axis=1)
    own, key = listed.index(run), f"runs {run.id} {len(listed)}"
    marks = (differing.ne(differing.iloc[own]) & differing.ne("")).map(
        lambda differs: _MARKED * differs
    )

    def picked() -> None:
        for row in st.session_state[key]["selection"]["rows"]:
            place.go(run=listed[row].id)

    st.dataframe(
        table.style.apply(lambda _: marks, axis=None, subset=list(differing))
        .format(precision=3, na_rep="")
        .format(precision=1, subset=["Seconds"]),
        key=key,
        on_select=picked,
        selection_mode="single-row",
        selection_default={"selection": {"rows": [own]}},
        hide_index=True,
        height=table_height(table, 390),
        placeholder="",
    )
    st.caption(
        "Only the settings that differ are listed; those unlike the ticked run's are marked."
    )
    _actions(run, pd.concat([about, scores, settings], axis=1).set_index("Run"))


def _actions(run: Run, everything: pd.DataFrame) -> None:
    key, starred = f"run name {run.id}", run.note.starred
    with toolbar():
        st.text_input(
            "Name of this run",
            run.note.name,
            key=key,
            placeholder="Name this run",
            label_visibility="collapsed",
            width=260,
            on_change=lambda: _kept(run).mark(name=" ".join(st.session_state[key].split())),
        )
        st.button(
            "Unstar" if starred else "Star",
            icon=":material/star:",
            on_click=lambda: _kept(run).mark(starred=not starred),
        )
        if st.button("Use these settings", icon=":material/tune:"):
            open_trainer(run.request().task)
        with st.popover("Delete", icon=":material/delete:", key=f"delete {run.id}"):
            st.caption(md(f"{run.name} goes for good. Its groups, and your edits, stay."))
            st.button("Delete this run", on_click=run.delete)
        with st.container(width=160):
            download("Table (CSV)", lambda: to_csv(everything), "runs.csv")


def _kept(run: Run) -> Run:
    return run.keep() if run.is_preview else run


def _baselines(project: Project, run: Run, bar: Any) -> None:
    """On the same cells; a clustering is given the run's number of clusters."""
    bar.markdown("Add a baseline:")
    models, shared = ("svm", "forest", "knn"), {}
    if not run.record.choice:
        models = "lsi", "pca", "spectral"
        shared = {"clusters": max(2, len(run.record.colors)), "batch": run.settings.get("batch")}

    def add(model: str) -> None:
        partition = {} if run.record.choice else {"partition": st.session_state["partition"]}
        settings = shared | partition | {"model": model}
        jobs.start(project, run.request().model_copy(update={"settings": settings}))

    for model in models:
        bar.button(MODELS[model][0].upper() + MODELS[model][1:], on_click=add, args=(model,))
    if not run.record.choice:
        names = {"leiden": "with Leiden", "kmeans": "with K-means"}
        bar.selectbox(
            "Clusters",
            names,
            format_func=names.__getitem__,
            key="partition",
            label_visibility="collapsed",
            width=150,
        )


def _training(project: Project, dataset: Dataset) -> None:
    def is_training(request: Request) -> bool:
        return request.task in ("cluster", "annotate") and request.dataset == dataset.id

    if job := jobs.running(project, is_training):
        jobs.progress(job)
    else:
        jobs.last_failure(project, is_training)


def _settings(run: Run) -> dict[str, str]:
    fields = _SETTINGS[run.method].model_fields
    values = {str(fields[name].title): shown(value) for name, value in run.settings.items()}
    if choice := run.record.choice:
        values |= {
            "Marks": shown(list(choice.marks)),
            "Sequence": "on" if choice.sequence else "off",
        }
    return values | {"Cells used": run.filter().name}


@lru_cache(maxsize=256)
def _scores(run: Run, dataset: Dataset, column: str | None) -> dict[str, float]:
    result = run.result()
    found = {"Groups": result.groups.unique().size, "Seconds": run.record.seconds}
    if run.record.choice:
        known = result.labels >= 0
        found[KAPPA] = cohen_kappa_score(result.labels[known], result.predicted[known])
    if column and (labels := loaded.columns(dataset)[0][column][run.mask()]).notna().any():
        scores = metrics.agreement(labels, pd.Series(result.groups))
        found |= {name: scores[name] for name in ("ARI", "NMI")}
    return found
