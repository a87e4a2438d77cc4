"""What the exploring pages look at: a data set, a run if there is one, and a grouping."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import streamlit as st

from pages.widgets import loaded, place
from peakscope.analysis.cell_columns import likeliest_types
from peakscope.analysis.groups import Groups
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.filters import current_filter, load_filter
from peakscope.workspace.groupings import Grouping, grouping_names, own_groupings, revision_of
from peakscope.workspace.projects import Project
from peakscope.workspace.runs import Run

COLUMN = "column:"
MAX_PARTS = 12
_WHOLE = "none"


@dataclass(frozen=True)
class Scope:
    project: Project
    dataset: Dataset
    run: Run | None
    grouping: Grouping
    split: str | None  # a label column

    @property
    def label_columns(self) -> dict[str, pd.Series]:
        return loaded.columns(self.dataset)[0]

    @property
    def groups(self) -> Groups:
        return loaded.spread(self.dataset, self.grouping)

    @cached_property
    def parts(self) -> Groups | None:
        return Groups.of(self.label_columns[self.split]) if self.split else None

    @property
    def split_groups(self) -> Groups:
        return self.groups.split(self.parts) if self.parts else self.groups

    @property
    def is_from_these_counts(self) -> bool:
        """Whether a model made the groups. Of a file's column, that cannot be known."""
        return not (self.grouping.origin or self.grouping.id).startswith(COLUMN)

    def trained(self, what: str) -> Run:
        if self.run is None:
            place.lacking(f"{what} needs a trained model.", "pages/cluster.py", _TRAIN)
        return self.run


_TRAIN = "Train on the Cluster page"


def scope_bar(title: str, *, can_split: bool = False) -> Scope:
    """The page's title, and beside it the choice of groups."""
    bar = st.container(horizontal=True, vertical_alignment="top", key="scope")
    bar.title(title)
    project, dataset = place.with_data(place.project())
    run, labels = place.run(dataset), loaded.columns(dataset)[0]
    saved = grouping_names(dataset)
    names = {}
    if run:
        edited = [id for id, origin in own_groupings(dataset).items() if origin == run.id]
        names = {id: saved[id] for id in edited[::-1]}
        names[run.id] = "Predicted types" if run.record.choice else "Clusters"
    names |= {COLUMN + name: name for name in likeliest_types(labels)}
    names |= {id: saved[id] for id in reversed(saved) if id not in names}
    if not names:
        place.lacking("These cells have not been clustered yet.", "pages/cluster.py", _TRAIN)
    chosen = place.choose("Groups", "groups", names, bar.selectbox, width=260)
    splits = {COLUMN + n: n for n, c in labels.items() if 1 < len(c.cat.categories) <= MAX_PARTS}
    split = None
    if can_split and splits:
        options = {_WHOLE: "Nothing"} | splits
        split = splits.get(place.choose("Split by", "split", options, bar.selectbox, width=200))
    grouping = loaded.groups(run)[1] if run and chosen == run.id else grouping_of(dataset, chosen)
    return Scope(project, dataset, run, grouping, split)


def grouping_of(dataset: Dataset, id: str) -> Grouping:
    """A saved one, or a cell column over the cells that pass the quality filter."""
    if not id.startswith(COLUMN):
        return loaded.grouping(dataset, id, revision_of(dataset, id))
    name = id.removeprefix(COLUMN)
    labels = loaded.columns(dataset)[0][name][load_filter(dataset, current_filter(dataset)).cells]
    return Grouping(id, name, labels, {label: n for n, label in enumerate(labels.cat.categories)})
