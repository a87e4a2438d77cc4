"""Runs: settings and results, never changed. A live preview becomes a run when it is kept."""

from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from peakscope.analysis.display import match_colors, match_orientation
from peakscope.analysis.edits import carried_names
from peakscope.errors import InputError
from peakscope.io.files import atomic_path, remove_folder
from peakscope.pipelines.results import Annotation, Clustering, Result
from peakscope.settings import MODELS
from peakscope.workspace.datasets import Dataset, Entry
from peakscope.workspace.filters import Filter, load_filter
from peakscope.workspace.groupings import (
    Grouping,
    grouping_names,
    keep_grouping,
    load_grouping,
    own_groupings,
    save_grouping,
)
from peakscope.workspace.jobs import Request
from peakscope.workspace.records import Record, entries, made_at
from peakscope.workspace.studies import Choice

_PREVIEWS_KEPT = 8
_GONE = "That run no longer exists."
_RESULTS: dict[str, type[Result]] = {"scagde": Clustering, "scdiff": Annotation}


class RunRecord(Record):
    matrix: str  # the digest of the counts that it read
    filter: str | None = None  # the cells and peaks that a clustering read
    choice: Choice | None = None  # for an annotation, whose query is this data set
    record: dict[str, Any]  # method, settings, versions, device and threads
    seconds: float
    # For display only, so that the picture holds still from run to run:
    colors: list[int]
    rotation: list[list[float]]
    names: list[str] | None = None  # for the clusters, where the user had named their cells


class Note(Record):
    """The only part of a run that changes."""

    name: str = ""
    starred: bool = False


class Run(Entry):
    @property
    def is_preview(self) -> bool:
        return self.folder.parent.name == "previews"

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.load(self.folder / "run.json")

    @property
    def method(self) -> str:
        """That of its page: a baseline counts as the method that it stands in for."""
        return "scdiff" if self.record.choice else "scagde"

    @property
    def settings(self) -> dict[str, Any]:
        return self.record.record["settings"]

    @property
    def name(self) -> str:
        return self.note.name or self.description

    @property
    def note(self) -> Note:
        try:
            return Note.load(self.folder / "note.json")
        except FileNotFoundError:
            return Note()

    def mark(self, **changes: Any) -> None:
        """Its grouping follows a new name."""
        if not self.folder.exists():
            raise InputError(_GONE)
        self.note.model_copy(update=changes).save(self.folder / "note.json")
        if "name" in changes and self.id in grouping_names(self.dataset):
            save_grouping(
                self.dataset, replace(load_grouping(self.dataset, self.id), name=self.name)
            )

    @property
    def description(self) -> str:
        n, k = len(self.record.colors), self.settings["neighbors"]
        model = self.record.record["method"]
        how = f"K {k}" if model == self.method else MODELS[model]
        what = "Annotation" if self.record.choice else f"{n} cluster{'s' * (n > 1)}"
        part = f" in {kept.name}" if (kept := self.filter()).is_selection else ""
        return f"{what}{part}, {how} ({made_at(self.id):%d %b %H:%M:%S})"

    def request(self) -> Request:
        """That would make it again."""
        return Request(
            task="annotate" if self.record.choice else "cluster",
            dataset=self.dataset.id,
            settings=self.settings,
            filter=self.record.filter,
            choice=self.record.choice,
            like=self.id,
        )

    def array(self, name: str) -> np.ndarray:
        with np.load(self.folder / "arrays.npz") as arrays:
            return arrays[name]

    def losses(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "losses.parquet")

    def result(self) -> Any:
        """The Clustering or Annotation."""
        with np.load(self.folder / "arrays.npz") as arrays:
            return _RESULTS[self.method](**arrays, losses=self.losses(), record=self.record.record)

    def mask(self) -> np.ndarray:
        """Which of the data set's cells it covers."""
        return np.load(self.folder / "cells.npy") if self.record.choice else self.filter().cells

    def filter(self) -> Filter:
        choice = self.record.choice
        return load_filter(self.dataset, choice.query.filter if choice else self.record.filter)

    def layout(self) -> np.ndarray:
        """The UMAP, turned as it is shown. An annotation's has the references' cells too."""
        return self.array("umap") @ np.array(self.record.rotation, dtype=np.float32)

    def grouping(self) -> Grouping:
        labels = pd.Series(self.result().groups, index=self.dataset.cells().index[self.mask()])
        if self.record.names:
            labels = labels.cat.rename_categories(self.record.names)
        colors = dict(zip(labels.cat.categories, self.record.colors, strict=True))
        return Grouping(self.id, self.name, labels, colors)

    def keep(self) -> "Run":
        kept = self.dataset.folder / "runs" / self.id
        with suppress(FileNotFoundError):  # another tab has kept or deleted it
            keep_grouping(self.dataset, self.grouping())
            kept.parent.mkdir(exist_ok=True)
            self.folder.replace(kept)
        if not kept.exists():
            raise InputError(_GONE)
        return Run(kept)


def runs_of(dataset: Dataset, method: str | None = None) -> list[Run]:
    """Kept runs and previews, oldest first."""
    runs = []
    for run in map(Run, entries(dataset.folder / "runs") + entries(dataset.folder / "previews")):
        with suppress(FileNotFoundError):  # a preview that has just been kept or dropped
            if method in (run.method, None):
                runs.append(run)
    return sorted(runs, key=lambda run: run.id)


def find_run(dataset: Dataset, id: str | None) -> Run | None:
    return next((run for run in runs_of(dataset) if run.id == id), None)


def required_run(dataset: Dataset, id: str | None) -> Run:
    if run := find_run(dataset, id):
        return run
    raise InputError(_GONE)


def save_preview(
    dataset: Dataset,
    id: str,
    result: Result,
    seconds: float,
    like: Run | None,
    choice: Choice | None = None,
    filter: str | None = None,
) -> Run:
    """Store a result, with colours and orientation like those of an earlier run."""
    assert result.umap is not None
    colors, rotation = list(range(len(result.groups.categories))), np.eye(2)
    if like and like.record.filter != filter:
        like = None
    if like and len(like.layout()) == len(result.umap):
        rotation = match_orientation(result.umap, like.layout())
    if isinstance(result, Annotation):
        colors[-1] = -1  # unknown cells are grey
    elif like and like.method == "scagde":
        colors = match_colors(result.groups.codes, like.array("labels"), like.record.colors)
    names = None
    if not choice and (own := list(own_groupings(dataset))):
        cells = dataset.cells().index[load_filter(dataset, filter).cells]
        named = load_grouping(dataset, own[-1]).labels
        names = carried_names(pd.Series(result.groups, cells), named)
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    arrays: dict[str, Any] = {k: v for k, v in values.items() if isinstance(v, np.ndarray)}
    run = Run(dataset.folder / "previews" / id)
    with atomic_path(run.folder) as folder:
        RunRecord(
            matrix=dataset.matrix.digest,
            filter=filter,
            choice=choice,
            record=result.record,
            seconds=seconds,
            colors=colors,
            rotation=rotation.tolist(),
            names=names,
        ).save(folder / "run.json")
        np.savez(folder / "arrays.npz", **arrays)
        if choice:  # the column that chose them may be replaced
            np.save(folder / "cells.npy", choice.query.mask(dataset))
        result.losses.to_parquet(folder / "losses.parquet")
    for old in entries(run.folder.parent)[:-_PREVIEWS_KEPT]:
        if old != run.folder:
            with suppress(OSError):  # it has just been kept, or is being read
                remove_folder(old)
    return run
