"""What the Conditions page compares, and the way there from a marker test."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import streamlit as st

from pages.widgets import computed, loaded, place
from pages.widgets.charts import toolbar
from pages.widgets.scope import COLUMN, Scope
from pages.widgets.text import md
from pages.widgets.waiting import remembered
from peakscope.analysis.cell_columns import CONDITION
from peakscope.analysis.conditions import Changes, peak_changes
from peakscope.analysis.design import Design, are_samples, condition_columns, control_first
from peakscope.analysis.groups import Groups, profile
from peakscope.io.columns import Columns
from peakscope.progress import Progress
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.samples import sample_column

_ALL, _GROUP = "all", "group:"


@dataclass(frozen=True)
class Contrast:
    scope: Scope
    condition: str  # the column
    design: Design  # over the cells of all groups
    group: str | None  # None for all cells

    @property
    def where(self) -> str:
        return "all cells" if self.group is None else _spoken(self.group)

    def changes(self) -> Changes:
        """Raises InputError if the group has too few cells or counts."""
        groups, counts = self.scope.groups, computed.columns(self.scope.dataset)
        inside = groups if self.group is None else groups.only([self.group])
        return _changes(counts, self.design.within((inside.codes >= 0) & (counts.totals > 0)))


def contrast_bar(scope: Scope) -> Contrast:
    dataset, labels = scope.dataset, scope.label_columns
    sample = sample_column(dataset, labels)
    if not (columns := _condition_columns(dataset, sample)):
        place.lacking(
            "Comparing conditions needs several samples, and the condition of each.",
            "pages/data.py",
            "Fill in the sheet on the Data page, under Samples",
        )
    bar = toolbar()

    def choose(label: str, key: str, names: dict[str, str], word: str, width: int = 150) -> str:
        bar.markdown(word)
        options: dict[str, Any] = {"label_visibility": "collapsed", "width": width}
        return place.choose(label, key, names, bar.selectbox, **options)

    condition = columns[0]
    if len(columns) > 1:
        condition = choose("Condition column", "condition", {n: n for n in columns}, "By", 130)
    first, *others = control_first(labels[condition].cat.categories)
    treated = choose("Condition", "treated", {n: n for n in [*others, first]}, "Compare")
    rest = {name: name for name in [first, *others] if name != treated}
    control = choose("Against", "control", rest, "against")
    groups = {_GROUP + name: _spoken(name) for name in scope.groups.names} | {_ALL: "all cells"}
    within = choose("In group", "within", groups, "in", 170)

    design = _design(dataset, sample or condition, condition, control, treated, scope.groups)
    if design.pairs >= 2:
        help = "Compares each donor with itself, so that differences between donors drop out."
        is_paired = bar.toggle("Pair by donor", key="paired", persist_state="session", help=help)
        design = replace(design, paired=is_paired)
    if design.is_confounded:
        st.warning(
            md(f"No batch holds both {treated} and {control}, so what differs may be technical."),
            icon=":material/warning:",
        )
    group = None if within == _ALL else within.removeprefix(_GROUP)
    return Contrast(scope, condition, design, group)


def lead_to_conditions(scope: Scope, groups: Groups, group: str) -> None:
    """Stops a per-cell test of groups that are really samples, unless the user insists."""
    labels, column = scope.label_columns, scope.grouping.id.removeprefix(COLUMN)
    sample = sample_column(scope.dataset, labels)
    is_whole = sample and are_samples(groups, group, Groups.of(labels[sample]))
    if not (is_whole or column.lower() in CONDITION):
        return
    st.warning(
        "These groups are really samples or conditions. A marker test counts each cell as a "
        "replicate, so it would take any difference between two samples for a finding.",
        icon=":material/warning:",
    )
    with toolbar():
        if st.button("Compare them by sample", type="primary", icon=":material/arrow_forward:"):
            place.go(groups=None, condition=column if column in labels else None)
            st.switch_page("pages/conditions.py")
        if not st.toggle("Rank by cell anyway", key="by cell", persist_state="session"):
            st.stop()


def _spoken(group: str) -> str:
    return f"cluster {group}" if group.isdigit() else group


@lru_cache(maxsize=4)
def _condition_columns(dataset: Dataset, sample: str | None) -> list[str]:
    return condition_columns(loaded.columns(dataset)[0], sample)


@lru_cache(maxsize=4)
def _design(
    dataset: Dataset, sample: str, condition: str, control: str, treated: str, groups: Groups
) -> Design:
    design = Design.of(loaded.columns(dataset)[0], sample, condition, control, treated)
    return design.within(groups.codes >= 0, least=1)


@remembered("Summing the samples", 32)
def _changes(progress: Progress, counts: Columns, design: Design) -> Changes:
    sums = profile(counts, design.cells, progress).counts
    with st.bottom, st.spinner("Testing the peaks. The first test on a computer takes longer."):
        return peak_changes(sums, design)
