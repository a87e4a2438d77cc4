"""What a treatment changed, with samples as the replicates: edgeR's quasi-likelihood F test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from peakscope.analysis.design import LEAST_CELLS, Design
from peakscope.analysis.groups import Groups
from peakscope.analysis.markers import FDR
from peakscope.errors import InputError
from peakscope.threads import NUMBA

FOLD, MEAN = "log2 fold change", "log2 counts per million"
LEAST_TOTAL, LEAST_MEAN = 15, 2
"""A peak is tested if its counts over the replicates reach both."""

_LEAST_PEAKS = 50  # from which to learn how much samples vary
_VARIABLE_PEAKS = 2_000
_PRIOR_COUNT = 5  # steadies the logarithms of small counts


@dataclass(frozen=True, eq=False)
class Changes:
    design: Design
    counts: np.ndarray  # (peaks, replicates), summed over cells
    sizes: np.ndarray  # (replicates,): effective library sizes
    table: pd.DataFrame  # the peaks with enough counts, by position, the surest first

    @property
    def is_tested(self) -> bool:
        return "FDR" in self.table

    @property
    def hits(self) -> pd.DataFrame:
        return self.table[self.table["FDR"] < FDR] if self.is_tested else self.table[:0]

    @property
    def gained(self) -> np.ndarray:
        return self.hits.index[self.hits[FOLD] > 0].to_numpy()

    @property
    def lost(self) -> np.ndarray:
        return self.hits.index[self.hits[FOLD] < 0].to_numpy()

    def components(self) -> pd.DataFrame:
        """The replicates on the two principal components of the most variable peaks."""
        values = _logs(self.counts[self.table.index], self.sizes)
        values = values[np.argsort(-values.var(axis=1))[:_VARIABLE_PEAKS]]
        _, spread, axes = np.linalg.svd(values - values.mean(axis=1)[:, None], full_matrices=False)
        shares = spread**2 / max((spread**2).sum(), 1e-12)
        names = [f"PC{n + 1} ({shares[n]:.0%} of the variance)" for n in range(2)]
        return pd.DataFrame((axes[:2].T * spread[:2]).round(6), self.design.table.index, names)


def peak_changes(sums: np.ndarray, design: Design) -> Changes:
    """`sums` is replicates by peaks. Without replicates, the table has effect sizes only."""
    import edgepython as edger  # slow to import

    for condition, n in zip((design.control, design.treated), design.sizes, strict=True):
        if not n:
            raise InputError(
                f"No {condition} sample has {LEAST_CELLS} cells of this group, so its peaks "
                "cannot be compared. If it is a state of another group, merge the two on the "
                "Cells page; or see its proportions."
            )
    counts = sums.T.astype(float)
    # A rule on the total, unlike one on single samples, does not favour chance differences.
    kept = np.flatnonzero(counts.sum(axis=1) >= max(LEAST_TOTAL, LEAST_MEAN * len(sums)))
    if len(kept) < _LEAST_PEAKS or not counts[kept].any(axis=0).all():
        raise InputError(
            f"These cells have too few counts to compare: only {len(kept)} peaks have enough. "
            "Merge this group with one like it on the Cells page."
        )
    sizes = counts[kept].sum(axis=0) * edger.calc_norm_factors(counts[kept])
    logs = _logs(counts[kept], sizes)
    table = _compared(counts[kept], sizes, design, trend=True).set_axis(kept)
    table.insert(1, MEAN, logs.mean(axis=1))
    order = table["p"] if "p" in table else -table[FOLD].abs()
    return Changes(design, counts, sizes, table.iloc[np.argsort(order.to_numpy(), kind="stable")])


def cell_counts(groups: Groups, design: Design) -> pd.DataFrame:
    """Groups by replicates."""
    counts = (groups.members() @ design.cells.members().T).toarray().astype(int)
    return pd.DataFrame(counts, list(groups.names), design.table.index)[counts.any(axis=1)]


def proportion_changes(counts: pd.DataFrame, design: Design) -> pd.DataFrame:
    """For each row of `cell_counts`: its mean share in each condition, and the test.

    Two tests run, and the weaker result counts. The count test alone is too bold for rare groups
    when all shares waver alike, and the other for common groups when they waver in proportion.
    """
    shares, treated = (counts / counts.sum()).to_numpy(), design.is_treated
    table = _compared(counts.to_numpy(float), counts.sum().to_numpy(float), design, trend=False)
    if "p" in table:
        table["p"] = np.maximum(table["p"], _share_test(shares, counts.sum().mean(), design))
        table["FDR"] = stats.false_discovery_control(table["p"])
    table.insert(0, "control", shares[:, ~treated].mean(axis=1))
    table.insert(1, "treated", shares[:, treated].mean(axis=1))
    return table.set_axis(counts.index)


def warm_up() -> None:
    """Compile the test, or load it from numba's cache."""
    counts = np.random.default_rng(0).negative_binomial(10, 0.3, (200, 4)).astype(float)
    _f_test(counts, counts.sum(axis=0), np.c_[np.ones(4), [0, 0, 1, 1]], trend=True)


def _compared(counts: np.ndarray, sizes: np.ndarray, design: Design, trend: bool) -> pd.DataFrame:
    if design.has_replicates:
        return _f_test(counts, sizes, design.model()[0], trend)
    logs, treated = _logs(counts, sizes), design.is_treated
    return pd.DataFrame({FOLD: logs[:, treated].mean(axis=1) - logs[:, ~treated].mean(axis=1)})


def _f_test(counts: np.ndarray, sizes: np.ndarray, model: np.ndarray, trend: bool) -> pd.DataFrame:
    import edgepython as edger

    with NUMBA:
        fit = edger.glm_ql_fit(counts, model, lib_size=sizes, abundance_trend=trend, robust=True)
        found = edger.glm_ql_ftest(fit, coef=model.shape[1] - 1)["table"]
    p = found["PValue"].fillna(1).to_numpy()
    columns = {FOLD: found["logFC"].to_numpy(), "p": p, "FDR": stats.false_discovery_control(p)}
    return pd.DataFrame(columns)


def _share_test(shares: np.ndarray, cells: float, design: Design) -> np.ndarray:
    """A moderated t test of the arcsines of the shares' roots."""
    import edgepython as edger

    model, angles = design.model()[0], np.arcsin(np.sqrt(shares.T))
    slopes, freedom = np.linalg.lstsq(model, angles)[0], model.shape[0] - model.shape[1]
    noise = ((angles - model @ slopes) ** 2).sum(axis=0) / freedom
    pooled = edger.squeeze_var(noise.clip(min=1e-12), freedom)
    variance = np.maximum(pooled["var_post"], 0.25 / cells)  # what drawing the cells alone gives
    t = slopes[-1] / np.sqrt(variance * np.linalg.inv(model.T @ model)[-1, -1])
    return 2 * stats.t.sf(np.abs(t), np.minimum(freedom + pooled["df_prior"], freedom * len(t)))


def _logs(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """log2 counts per million."""
    return np.log2((counts / sizes + _PRIOR_COUNT / sizes.mean()) * 1e6)
