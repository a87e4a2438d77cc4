"""An experiment's design: which cells make one replicate, and what the test allows for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from peakscope.analysis.cell_columns import BATCH, CONDITION, DONOR, column_like
from peakscope.analysis.groups import Groups

LEAST_CELLS = 10
"""A replicate with fewer cells of a type is left out of that type's test."""

_CONTROLS = {"control", "ctrl", "ctl", "untreated", "unstimulated", "unstim", "vehicle", "dmso"}
_CONTROLS |= {"wt", "wild", "wildtype", "healthy", "normal", "mock", "sham", "baseline", "pre"}


class Replicate(NamedTuple):
    name: str
    condition: str
    donor: str
    batch: str | None


@dataclass(frozen=True)
class Design:
    control: str
    treated: str
    cells: Groups  # one for each replicate
    replicates: tuple[Replicate, ...]
    paired: bool = False

    @classmethod
    def of(
        cls,
        labels: Mapping[str, pd.Series],
        sample: str,
        condition: str,
        control: str,
        treated: str,
    ) -> "Design":
        """`labels` are the cells' columns. A donor's samples of one condition are one replicate."""
        like = {"donor": column_like(labels, DONOR), "batch": column_like(labels, BATCH)}
        names = {"sample": sample, "condition": condition} | like
        cells = pd.DataFrame(
            {k: labels[name].to_numpy(object) if name else None for k, name in names.items()}
        )
        sizes = cells["sample"].value_counts()
        cells = cells[cells["condition"].isin([control, treated]) & cells["sample"].notna()]
        # With a single donor, such as a cell line, its samples are all that can vary.
        has_donor = cells["donor"].notna() & (cells["donor"].nunique() > 1)
        donors = cells["donor"].where(has_donor, cells["sample"])
        codes, found = np.full(len(labels[sample]), -1), list[Replicate]()
        for (_, donor), part in cells.groupby([cells["condition"] == treated, donors]):
            first, its = part.iloc[0], part.nunique(dropna=False)
            is_whole = its["sample"] == 1 and len(part) == sizes[first["sample"]]
            name = first["sample"] if is_whole else f"{donor} · {first['condition']}"
            batch = first["batch"] if its["batch"] == 1 and pd.notna(first["batch"]) else None
            codes[part.index] = len(found)
            found.append(Replicate(name, first["condition"], str(donor), batch))
        groups = Groups(codes, tuple(r.name for r in found), tuple(range(len(found))))
        return cls(control, treated, groups, tuple(found))

    def within(self, cells: np.ndarray, least: int = LEAST_CELLS) -> "Design":
        """Only these cells, and the replicates that have enough of them."""
        enough = np.append(self.cells.sums(cells) >= least, False)
        kept = tuple(r for r, is_in in zip(self.replicates, enough, strict=False) if is_in)
        groups = self.cells.within(cells & enough[self.cells.codes])
        return replace(self, cells=groups, replicates=kept)

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(list(self.replicates), columns=Replicate._fields)
        return table.assign(cells=self.cells.sizes.astype(int)).set_index("name")

    @property
    def is_treated(self) -> np.ndarray:
        return np.array([r.condition == self.treated for r in self.replicates], dtype=bool)

    @property
    def sizes(self) -> tuple[int, int]:
        """Of control and treated replicates."""
        return int((~self.is_treated).sum()), int(self.is_treated.sum())

    @property
    def pairs(self) -> int:
        """Donors that have both conditions."""
        return len(self.replicates) - len({r.donor for r in self.replicates})

    @property
    def has_replicates(self) -> bool:
        return min(self.sizes) >= 2

    @property
    def is_confounded(self) -> bool:
        """Whether replicates share batches, but no batch holds both conditions."""
        batches = {r.batch for r in self.replicates}
        apart = len({(r.batch, r.condition) for r in self.replicates}) == len(batches)
        return None not in batches and apart and len(batches) < len(self.replicates)

    def model(self) -> tuple[np.ndarray, list[str]]:
        """The design matrix, whose last column is the treatment; and the factors it allows for.

        A factor joins if it leaves the treatment's effect, and the noise, to be estimated.
        """
        table, rank = self.table, np.linalg.matrix_rank
        matrix, factors = np.c_[np.ones(len(table)), self.is_treated], list[str]()
        for factor in ["donor"] * self.paired + ["batch"] * bool(table["batch"].notna().all()):
            others = matrix[:, :-1]
            for level in pd.get_dummies(table[factor]).to_numpy(float).T:
                if rank(np.c_[others, level]) > others.shape[1]:
                    others = np.c_[others, level]
            wider = np.c_[others, self.is_treated]
            if matrix.shape[1] < wider.shape[1] == rank(wider) < len(table):
                matrix, factors = wider, [*factors, factor]
        return matrix, factors


def by_sample(labels: Mapping[str, pd.Series], sample: str) -> pd.DataFrame:
    """The columns that have one value in each sample, with a row for each; "" for none."""
    samples, columns = labels[sample].rename(sample), {}
    for name, column in labels.items():
        each = column.groupby(samples, observed=False)
        if name != sample and each.nunique().max() <= 1:
            columns[name] = each.first().astype(object).fillna("").to_numpy()
    return pd.DataFrame(columns, pd.Index(samples.cat.categories, name=sample), dtype=object)


def condition_columns(labels: Mapping[str, pd.Series], sample: str | None) -> list[str]:
    """Those that could be compared, the likeliest first. Two lone samples can be, too."""
    named = [name for word in CONDITION if (name := column_like(labels, [word]))]
    whole = list(by_sample(labels, sample)) if sample else []
    found = named + [name for name in whole if name.lower() not in (*DONOR, *BATCH)]
    if sample and labels[sample].nunique() == 2:
        found.append(sample)
    return [name for name in dict.fromkeys(found) if labels[name].nunique() > 1]


def control_first(conditions: pd.Index) -> list[str]:
    """The one that is named like a control, and then the others."""
    words = pd.Series(conditions).str.lower().str.findall("[a-z]+")
    return list(conditions[np.argsort(words.map(_CONTROLS.isdisjoint).to_numpy(), kind="stable")])


def are_samples(groups: Groups, group: str, samples: Groups) -> bool:
    """Whether setting this group against the others sets whole samples against each other."""
    inside = samples.sums(groups.codes == groups.names.index(group))
    outside = samples.sums(groups.codes >= 0) - inside
    shared = np.minimum(inside, outside).sum()
    return bool(shared < 0.05 * min(inside.sum(), outside.sum()))
