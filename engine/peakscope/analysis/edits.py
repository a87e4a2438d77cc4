"""The user's edits. Labels are categorical, by cell id; a cell without one is in no group."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import count

import numpy as np
import pandas as pd

from peakscope.analysis.cell_columns import MAX_LABELS
from peakscope.errors import InputError

MAX_NAME = 100
_NUMBERED = re.compile(r"[\d.]+")


def renamed(labels: pd.Series, names: Mapping[str, str]) -> pd.Series:
    """Groups that are given one name become one."""
    new = [_checked(names[old]) if old in names else old for old in labels.cat.categories]
    values = np.array([*new, None], dtype=object)[labels.cat.codes]
    return _labels(values, labels.index, new)


def assigned(labels: pd.Series, new: pd.Series) -> pd.Series:
    """The cells of `new` take its labels, and the others keep theirs."""
    new = renamed(new, {name: name for name in new.cat.categories}).dropna()
    cells = labels.index.union(new.index, sort=False)
    values = labels.astype(object).reindex(cells)
    values[new.index] = new.astype(object)
    return _labels(values.to_numpy(), cells, [*labels.cat.categories, *new.cat.categories])


def excluded(labels: pd.Series, cells: pd.Index) -> pd.Series:
    left = labels.mask(labels.index.isin(cells))
    if left.isna().all():
        raise InputError("That would leave no cell in any group.")
    return left.cat.remove_unused_categories()


def refined(labels: pd.Series, finer: pd.Series) -> pd.Series:
    """`finer` merged back. A cluster that is only numbered is named after its old group."""
    homes = _main_overlap(finer, labels, least=0)
    outside, taken = labels.drop(finer.index, errors="ignore"), set(finer.cat.categories)
    taken |= set(outside.dropna())
    names = {}
    for name in filter(_NUMBERED.fullmatch, finer.cat.categories):
        free = (f"{homes.get(name, 'new')}.{number}" for number in count(1))
        names[name] = next(option for option in free if option not in taken)
        taken.add(names[name])
    return assigned(labels, renamed(finer, names))


def carried_names(clusters: pd.Series, named: pd.Series) -> list[str]:
    """A cluster takes the name that the user gave to over half of its cells."""
    homes = _main_overlap(clusters, named, least=0.5)
    homes = {new: old for new, old in homes.items() if not _NUMBERED.fullmatch(old)}
    sharing, names = Counter(homes.values()), []
    for cluster in clusters.cat.categories:
        name = homes.get(cluster, cluster)
        if sharing[name] > 1:
            free = (f"{name} {number}" for number in count(1))
            name = next(n for n in free if n not in names and n not in sharing)
        names.append(name)
    return names


def inherit_colors(labels: pd.Series, before: pd.Series, colors: dict[str, int]) -> dict[str, int]:
    """A group keeps its colour through a change of name, and a new group gets an unused one."""
    found = {name: colors[name] for name in labels.cat.categories if name in colors}
    for name, old in _main_overlap(labels, before, least=0).items():
        if name not in found and colors[old] not in found.values():
            found[name] = colors[old]
    unused = (color for color in count() if color not in found.values())
    return {name: found[name] if name in found else next(unused) for name in labels.cat.categories}


def _main_overlap(new: pd.Series, old: pd.Series, least: float) -> dict[str, str]:
    """For each new group, the old one that holds most of it, if that is more than `least`."""
    before = old.reindex(new.index).cat.codes.to_numpy()
    table = np.zeros((len(new.cat.categories) + 1, len(old.cat.categories) + 1))
    np.add.at(table, (new.cat.codes.to_numpy(), before), 1)
    return {
        name: old.cat.categories[row[:-1].argmax()]
        for name, row in zip(new.cat.categories, table, strict=False)
        if row[:-1].max() > least * row.sum()
    }


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"A group's name needs 1 to {MAX_NAME} characters.")
    return name


def _labels(values: np.ndarray, cells: pd.Index, order: list[str]) -> pd.Series:
    labels = pd.Categorical(values, list(dict.fromkeys(order))).remove_unused_categories()
    if len(labels.categories) > MAX_LABELS:
        raise InputError(f"A grouping holds at most {MAX_LABELS} groups.")
    return pd.Series(labels, cells)
