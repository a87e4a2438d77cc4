"""Jobs: a request on disk, and the files through which its worker reports."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import psutil
from pydantic import Field

from peakscope.errors import explain
from peakscope.io.files import atomic_path, remove_folder
from peakscope.progress import Clock, Progress
from peakscope.workspace.projects import Project
from peakscope.workspace.records import Record, entries, new_id
from peakscope.workspace.studies import Choice

CLOSED = "Peakscope was closed before this finished; nothing else was lost."
_JOBS_KEPT = 30
_REPORT_SECONDS = 0.15
_UNSAVED: dict[Path, "Outcome"] = {}
"""How jobs ended whose folders were full or read-only, known to this process alone."""


class Request(Record):
    """What a job does. Whatever it makes takes the job's id, so it is safe to run twice."""

    task: Literal[
        "import", "demo", "example", "genome", "download", "quality", "recount",
        "sweep", "tsne",
        "cluster", "annotate", "marks", "imputation", "deviations", "database",
    ]  # fmt: skip
    dataset: str | None = None
    path: str | None = None  # to import: absolute, or relative to the project
    name: str = ""  # of a new data set; or a sweep's id
    scheduler: str = ""  # the address of a Dask cluster, for a sweep
    settings: dict[str, Any] = Field(default_factory=dict)
    filter: str | None = None  # the cells and peaks to cluster
    choice: Choice | None = None  # to annotate
    like: str | None = None  # the run whose colours and orientation to follow
    run: str | None = None  # to impute from, or to draw
    preview: bool = False


class Outcome(Record):
    state: Literal["done", "failed", "cancelled"]
    message: str = ""


class Owner(Record):
    """The process that answers for a job until it has an outcome."""

    pid: int
    started: float

    def is_alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) < 2  # pids are used again
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


@dataclass(frozen=True)
class Status:
    stage: str
    fraction: float
    seconds_left: float
    losses: pd.DataFrame  # stage, step, and a column for each loss


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def create(cls, project: Project, request: Request) -> "Job":
        for old in jobs_of(project)[:-_JOBS_KEPT]:
            with suppress(OSError):  # on Windows, a page may be reading it
                if old.outcome():
                    remove_folder(old.folder)
        job, me = cls(project.folder / "jobs" / new_id()), psutil.Process()
        with atomic_path(job.folder) as folder:
            request.save(folder / "request.json")
            Owner(pid=me.pid, started=me.create_time()).save(folder / "owner.json")
        return job

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def project(self) -> Project:
        return Project(self.folder.parents[1])

    @cached_property
    def request(self) -> Request:
        return Request.load(self.folder / "request.json")

    def outcome(self) -> Outcome | None:
        """None while it waits or runs."""
        if self.folder in _UNSAVED:
            return _UNSAVED[self.folder]
        try:
            if (self.folder / "outcome.json").exists():
                return Outcome.load(self.folder / "outcome.json")
            if Owner.load(self.folder / "owner.json").is_alive():
                return None
        except FileNotFoundError:  # its project was deleted
            return Outcome(state="cancelled")
        return Outcome(state="failed", message=CLOSED)

    def finish(self, outcome: Outcome) -> None:
        """Raises OSError if other processes cannot be told."""
        try:
            if not self.outcome():
                outcome.save(self.folder / "outcome.json")
        except OSError as error:
            _UNSAVED[self.folder] = Outcome(state="failed", message=explain(error))
            raise

    def cancel(self) -> None:
        with suppress(FileNotFoundError):  # its project was deleted
            (self.folder / "cancel").touch()

    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists() or not self.folder.exists()

    def status(self) -> Status | None:
        """None until the worker has started on it."""
        try:
            *lines, _unfinished = (self.folder / "events.jsonl").read_bytes().split(b"\n")
        except FileNotFoundError:
            return None
        if not lines:
            return None
        events = [json.loads(line) for line in lines]
        losses = pd.DataFrame([row for event in events for row in event["losses"]])
        return Status(events[-1]["stage"], events[-1]["fraction"], events[-1]["left"], losses)

    def snapshot(self) -> np.ndarray | None:
        """The embedding of some cells, as it lay a moment ago."""
        try:
            return np.load(self.folder / "snapshot.npy")
        except OSError:
            return None


def jobs_of(project: Project) -> list[Job]:
    """Oldest first."""
    jobs = []
    for job in map(Job, entries(project.folder / "jobs")):
        with suppress(FileNotFoundError):  # another tab's new job has just pushed it out
            if job.request:
                jobs.append(job)
    return jobs


class CancelledError(Exception):
    pass


class JobProgress(Progress):
    """Writes a job's reports where pages read them, and stops the work if it was cancelled."""

    def __init__(self, job: Job) -> None:
        self._job, self._clock = job, Clock()
        self._losses: list[dict[str, Any]] = []
        self._step, self._reported = 0, 0.0

    def plan(self, stages: Mapping[str, float]) -> None:
        self._clock.plan(stages)

    def stage(self, name: str) -> None:
        self._clock.stage(name)
        self._step = 0
        self._report()

    def advance(
        self,
        fraction: float,
        losses: Mapping[str, float] | None = None,
        embedding: Callable[[], np.ndarray] | None = None,
    ) -> None:
        self._clock.advance(fraction)
        if losses:
            self._losses.append({"stage": self._clock.name, "step": self._step, **losses})
            self._step += 1
        if time.monotonic() - self._reported < _REPORT_SECONDS:
            return
        self._report()
        if embedding:
            # Windows refuses to replace a file that a page is reading; the next one will do.
            with suppress(PermissionError), atomic_path(self._job.folder / "snapshot.npy") as path:
                np.save(path, embedding())

    def _report(self) -> None:
        if self._job.is_cancelled():
            raise CancelledError
        fraction, left = self._clock.read()
        event = {"stage": self._clock.name, "fraction": fraction, "left": left}
        with (self._job.folder / "events.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(event | {"losses": self._losses}) + "\n")
        self._losses, self._reported = [], time.monotonic()
