"""Limits on cells' measures, proposed for each library from its own spread; and peak filters."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from peakscope.errors import InputError
from peakscope.genome.intervals import canonical_chrom, covered_share
from peakscope.prepare import measures as m

Range = tuple[float | None, float | None]
"""The least and the most that pass; None is no limit."""

Limits = dict[str, dict[str, Range]]
"""By library, then by measure."""


class Rule(NamedTuple):
    """An outlier is `_SPREADS` robust deviations from the median, and `fold` times off too."""

    low_fold: float | None
    high_fold: float | None
    most_lost: float  # of the cells, on either side


_DEPTHS = {m.COUNTS: Rule(5, 15, 0.1), m.OPEN_PEAKS: Rule(5, None, 0.1)}
_RATIOS = {
    m.TSS: Rule(2, None, 0.3),
    m.IN_PEAKS: Rule(2, None, 0.3),
    m.NUCLEOSOME: Rule(None, 2, 0.1),
}
_SPREADS = 3
_LEAST_CELLS = 50  # to know a spread
_LEAST_FRAGMENTS = 500  # in the median cell; with fewer, ratios are mostly chance
_MITOCHONDRIAL = 0.2
_DOUBLETS_PER_CELL = 0.008 / 1000  # the share of droplets with two nuclei grows with the load
_DOUBLET_SHARES, _DOUBLET_LIMITS = (0.02, 0.1), (0.6, 0.99)


def propose(measures: pd.DataFrame, libraries: pd.Categorical) -> Limits:
    groups = measures.reset_index(drop=True).groupby(libraries, observed=True)
    return {str(name): _proposed(table) for name, table in groups}


def failing(measures: pd.DataFrame, libraries: pd.Categorical, limits: Limits) -> pd.DataFrame:
    """For each measure that has limits, the cells outside them. A missing value passes."""
    failed = {}
    for name, values in measures.items():
        ranges = [
            limits.get(library, {}).get(name, (None, None)) for library in libraries.categories
        ]
        low, high = np.array(ranges, dtype=float)[libraries.codes].T
        if any(range_ != (None, None) for range_ in ranges):
            failed[name] = (values.to_numpy() < low) | (values.to_numpy() > high)
    return pd.DataFrame(failed, index=pd.RangeIndex(len(measures)), dtype=bool)


def on_chromosomes(peaks: pd.DataFrame, *names: str) -> np.ndarray:
    if "chrom" not in peaks:
        return np.zeros(len(peaks), dtype=bool)
    return canonical_chrom(peaks["chrom"]).isin(names).to_numpy()


def blacklisted(peaks: pd.DataFrame, regions: pd.DataFrame, name: str) -> np.ndarray:
    """The peaks that touch a region."""
    if not on_chromosomes(peaks, *canonical_chrom(regions["chrom"]).unique()).any():
        raise InputError(f"{name} and the peaks share no chromosome.")
    return covered_share(peaks, regions) > 0


def _proposed(table: pd.DataFrame) -> dict[str, Range]:
    limits: dict[str, Range] = {str(name): (None, None) for name in table if name != m.FRAGMENTS}
    is_large = len(table) >= _LEAST_CELLS
    is_deep = m.FRAGMENTS in table and table[m.FRAGMENTS].median() >= _LEAST_FRAGMENTS
    for name, rule in (_DEPTHS | (_RATIOS if is_deep else {})).items() if is_large else ():
        if name in table:
            limits[name] = _outlying(table[name].dropna().to_numpy(float), rule)
    for name in _DEPTHS:  # a cell without counts says nothing
        low, high = limits[name]
        limits[name] = (float(np.ceil(max(low or 1, 1))), high and float(np.ceil(high)))
    if is_large and is_deep and m.MITOCHONDRIAL in table:
        shares = table[m.MITOCHONDRIAL]
        most = max(_MITOCHONDRIAL, 2 * shares.median(), shares.quantile(0.9))
        limits[m.MITOCHONDRIAL] = (None, _rounded(most, up=True) if most < 1 else None)
    if m.DOUBLET_SCORE in table and table[m.DOUBLET_SCORE].dropna().median() < m.BLIND_MEDIAN:
        expected = np.clip(_DOUBLETS_PER_CELL * len(table), *_DOUBLET_SHARES)
        most = np.clip(table[m.DOUBLET_SCORE].quantile(1 - expected), *_DOUBLET_LIMITS)
        limits[m.DOUBLET_SCORE] = (None, round(float(most), 3))
    return limits


def _outlying(values: np.ndarray, rule: Rule) -> Range:
    middle = np.median(values) if len(values) else 0
    if middle <= 0:
        return None, None
    spread = 1.4826 * np.median(np.abs(np.log(np.maximum(values, middle / 1e3) / middle)))
    fold = np.exp(_SPREADS * spread)
    least, most = np.quantile(values, [rule.most_lost, 1 - rule.most_lost])
    low = rule.low_fold and _rounded(min(middle / max(fold, rule.low_fold), least), up=False)
    high = rule.high_fold and _rounded(max(middle * max(fold, rule.high_fold), most), up=True)
    return low or None, high


def _rounded(value: float, *, up: bool) -> float:
    """To two figures, in the direction that keeps more cells."""
    if value <= 0:
        return 0.0
    unit = 10.0 ** (np.floor(np.log10(value)) - 1)
    return float(f"{(np.ceil if up else np.floor)(round(value / unit, 6)) * unit:.2g}")
