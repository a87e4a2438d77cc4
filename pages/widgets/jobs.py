"""Following a job: its progress while it runs, and its message if it failed."""

from collections.abc import Callable

import streamlit as st

from pages.widgets import place
from pages.widgets.charts import toolbar
from pages.widgets.text import problem
from peakscope.progress import duration
from peakscope.workspace.jobs import Job, Request, jobs_of
from peakscope.workspace.projects import Project
from peakscope.workspace.queue import QUEUE

POLL_SECONDS = 0.3
ARRIVED = "arrived"
"""The session's key for the id of what this tab's last job made."""


def submit(project: Project, request: Request) -> None:
    place.go(job=QUEUE.submit(project, request).id)


def start(project: Project, request: Request) -> None:
    """For a button's callback, which a quick next click cannot cut off."""
    QUEUE.submit(project, request)


def follow(project: Project, concerns: Callable[[Request], bool]) -> Job | None:
    """The unfinished job to show, if any. Goes to what this tab's job has made, once it is done.

    Jobs live on disk, so a refresh or a second tab picks up a running one.
    """
    jobs = [job for job in jobs_of(project) if concerns(job.request)]
    mine = next((job for job in jobs if job.id == place.get("job")), None)
    if mine and (outcome := mine.outcome()):
        place.go(job=None)
        if outcome.state == "done":
            place.go(data=mine.request.dataset or mine.id)
            if mine.request.task in ("cluster", "annotate", "demo"):
                place.go(run=mine.id)
            st.session_state[ARRIVED] = mine.id
    elif mine:
        return mine
    if other := running(project, concerns):
        place.go(job=other.id)
    return other


def running(project: Project, concerns: Callable[[Request], bool]) -> Job | None:
    jobs = (job for job in jobs_of(project)[::-1] if concerns(job.request))
    return next((job for job in jobs if not job.outcome() and not job.is_cancelled()), None)


def on_demand(project: Project, request: Request, button: str) -> None:
    """A button that starts the job; or if it runs, its progress."""
    if job := running(project, lambda other: other == request):
        progress(job)
        return
    last_failure(project, lambda other: other == request)
    key = f"start {request.task} {request.run}"
    st.button(button, type="primary", key=key, on_click=start, args=(project, request))


def last_failure(project: Project, concerns: Callable[[Request], bool]) -> None:
    """Says why, if the latest such job failed."""
    latest = next((job for job in jobs_of(project)[::-1] if concerns(job.request)), None)
    if latest and (outcome := latest.outcome()) and outcome.state == "failed":
        problem(outcome.message)


@st.fragment(run_every=POLL_SECONDS)
def progress(job: Job) -> None:
    """Stage, time left and Cancel. Reruns the page when the job ends."""
    if job.outcome():
        st.rerun()
    status = job.status()
    if job.is_cancelled():
        line = "Stopping…"
    elif status is None:
        line = "Waiting for the engine. Its first start on a computer takes a minute or two."
    elif status.seconds_left:
        line = f"{status.stage}: about {duration(status.seconds_left)} left"
    else:
        line = status.stage
    with toolbar():
        st.progress(min(max(status.fraction, 0.0), 1.0) if status else 0.0, line)
        st.button("Cancel", on_click=job.cancel, disabled=job.is_cancelled())
