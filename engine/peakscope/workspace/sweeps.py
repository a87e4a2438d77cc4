"""Sweeps: one training for each point of a grid and each seed, each stored when it is done."""

from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from peakscope.analysis.stability import (
    FIT,
    KAPPA,
    STABILITY,
    Advice,
    agreement_with_others,
    recommend,
)
from peakscope.errors import InputError
from peakscope.io.files import atomic_path
from peakscope.settings import AnnotateSettings, ClusterSettings, Settings
from peakscope.workspace.datasets import Dataset, Entry
from peakscope.workspace.filters import load_filter
from peakscope.workspace.jobs import Request
from peakscope.workspace.records import Record, entries, new_id
from peakscope.workspace.resources import find_resource

MAX_TRAININGS = 2_000
MARKS = "marks"
"""Varied like a setting; each value lists histone tracks' ids."""


class Plan(Record):
    base: Request  # the training that the grid varies
    grid: dict[str, list[Any]]  # each list holds the base's own value too
    seeds: int
    run: str | None = None  # that the base came from

    @property
    def model(self) -> type[Settings]:
        return AnnotateSettings if self.base.choice else ClusterSettings

    @property
    def points(self) -> list[dict[str, Any]]:
        return [
            dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())
        ]

    @property
    def current(self) -> int:
        return self.points.index({name: self.own_value(name) for name in self.grid})

    @property
    def trainings(self) -> list[tuple[int, int]]:
        """Points and seeds, in the order that reuses most stages."""
        return [(point, seed) for seed in range(self.seeds) for point in range(len(self.points))]

    def own_value(self, name: str) -> Any:
        if name == MARKS and self.base.choice:
            return list(self.base.choice.marks)
        return getattr(self.model.parse(self.base.settings), name)

    def request(self, point: int, seed: int | None = None) -> Request:
        values, choice = dict(self.points[point]), self.base.choice
        if choice and MARKS in values:
            choice = choice.model_copy(update={MARKS: tuple(values.pop(MARKS))})
        settings = self.base.settings | values | ({} if seed is None else {"seed": seed})
        return self.base.model_copy(update={"settings": settings, "choice": choice})

    def describe(self, point: int) -> str:
        return ", ".join(f"{self.title(k)} {shown(v)}" for k, v in self.points[point].items())

    def title(self, name: str) -> str:
        return "Marks" if name == MARKS else str(self.model.model_fields[name].title)


def shown(value: Any) -> str:
    if isinstance(value, list):
        return " + ".join(dict.fromkeys(find_resource(id).mark for id in value)) or "no marks"
    return (
        "automatic" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    )


def plan_sweep(
    dataset: Dataset, base: Request, grid: dict[str, list[Any]], seeds: int, run: str | None = None
) -> Plan:
    """Values may be text. Raises InputError for one that the setting or the data cannot take."""
    plan, checked = Plan(base=base, grid={}, seeds=seeds, run=run), {}
    n_cells = dataset.record.cells if base.choice else load_filter(dataset, base.filter).cells.sum()
    if "seed" in grid or seeds < 1:
        raise InputError("A sweep takes a number of seeds, from 1 up, rather than a list of them.")
    for name, values in grid.items():
        if not (name == MARKS and base.choice):
            values = [
                None if str(v).strip().lower() in ("auto", "automatic") else v for v in values
            ]
            parsed = (
                plan.model.parse(base.settings | {name: v}).fitted_to(n_cells) for v in values
            )
            values = [getattr(settings, name) for settings in parsed]
        values = [plan.own_value(name), *values] if plan.own_value(name) not in values else values
        values = [value for place, value in enumerate(values) if value not in values[:place]]
        is_number = all(isinstance(value, int | float | None) for value in values)
        checked[name] = (
            sorted(values, key=lambda v: -1 if v is None else v) if is_number else values
        )
    if (n := seeds * np.prod([len(v) for v in checked.values()], dtype=float)) > MAX_TRAININGS:
        raise InputError(
            f"That is {n:,.0f} trainings, but a sweep takes at most {MAX_TRAININGS:,}."
        )
    return plan.model_copy(update={"grid": checked})


class Sweep(Entry):
    @classmethod
    def create(cls, dataset: Dataset, plan: Plan) -> "Sweep":
        sweep = cls(dataset.folder / "sweeps" / new_id())
        with atomic_path(sweep.folder) as folder:
            plan.save(folder / "plan.json")
        return sweep

    @cached_property
    def plan(self) -> Plan:
        return Plan.load(self.folder / "plan.json")

    def path(self, point: int, seed: int) -> Path:
        """Holds the `labels` and their `score`."""
        return self.folder / f"{point}-{seed}.npz"

    def mask(self) -> np.ndarray:
        """Which of the data set's cells it labels."""
        base = self.plan.base
        return (
            base.choice.query.mask(self.dataset)
            if base.choice
            else load_filter(self.dataset, base.filter).cells
        )

    def missing(self) -> list[tuple[int, int]]:
        return [training for training in self.plan.trainings if not self.path(*training).exists()]

    def labels(self, point: int, seed: int) -> np.ndarray:
        with np.load(self.path(point, seed)) as stored:
            return stored["labels"]

    def table(self, known: pd.Series | None = None) -> pd.DataFrame:
        """A row for each training that is done. `known` labels add an ARI, which nothing uses."""
        plan, rows = self.plan, []
        truth = None if known is None else known.cat.codes.to_numpy()
        for point, values in enumerate(plan.points):
            seeds = [seed for seed in range(plan.seeds) if self.path(point, seed).exists()]
            found = [self.labels(point, seed) for seed in seeds]
            for seed, labels, steady in zip(
                seeds, found, agreement_with_others(found), strict=True
            ):
                with np.load(self.path(point, seed)) as stored:
                    scores = {KAPPA if plan.base.choice else FIT: float(stored["score"])}
                scores |= {STABILITY: steady, "Groups": len(np.unique(labels))}
                if truth is not None:
                    scores["ARI"] = adjusted_rand_score(truth[truth >= 0], labels[truth >= 0])
                names = {plan.title(name): shown(value) for name, value in values.items()}
                rows.append({"point": point, "seed": seed} | names | scores)
        return pd.DataFrame(rows)

    def advice(self) -> Advice:
        """Once no training is missing."""
        return recommend(self.table(), self.plan.current)


def sweeps_of(dataset: Dataset) -> list[Sweep]:
    """Oldest first."""
    return [Sweep(folder) for folder in entries(dataset.folder / "sweeps")]
