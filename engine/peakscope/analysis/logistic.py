"""The likelihood-ratio test of `open ~ depth + group` against `open ~ depth`, for many peaks.

The data enter a logistic likelihood only through a few sums over the open cells. What is left
is a smooth function of depth summed over all cells, which a Gaussian quadrature of the depths
gives from a few points. So a fit's cost does not grow with the number of cells.
"""

from typing import NamedTuple

import numpy as np

from peakscope.threads import in_threads

_POINTS = 8
_ITERATIONS = 60
_TOLERANCE = 1e-4  # of the log-likelihood
_LONGEST_STEP = 3.0
_BLOCK = 8_000  # columns, which stay in the processor's cache


class _Fit(NamedTuple):
    levels: np.ndarray  # (sides, columns)
    slope: np.ndarray  # on log depth
    likelihood: np.ndarray  # NaN where there is no best fit, as when only the deepest are open


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """SciPy's `expit`, at a third of its time."""
    with np.errstate(over="ignore"):
        values = np.exp(-logits)
    values += 1
    return np.reciprocal(values, out=values)


def log_depths(depth: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Centred on the `used` cells, and 0 for the others."""
    x = np.log(np.maximum(depth, 1))
    return (x - x[used].mean()) * used


class DepthAdjusted:
    """`x` holds the cells' log depths; for each column, `opened` counts its open cells and
    `moment` sums their log depths. `fit_slope` false holds the slope on log depth at 1.
    """

    def __init__(
        self, x: np.ndarray, opened: np.ndarray, moment: np.ndarray, *, fit_slope: bool
    ) -> None:
        self._x, self._opened, self._moment, self._fit_slope = x, opened, moment, fit_slope
        start = _Fit(np.full((1, len(opened)), -3.0), np.ones(len(opened)), np.empty(0))
        self._null = self._fitted([x], opened[None], start)

    def z(self, inside: np.ndarray, opened: np.ndarray) -> np.ndarray:
        """The statistic's signed root, for the cells `inside` and their number that is `opened`."""
        sides = [self._x[inside], self._x[~inside]]
        found = self._fitted(sides, np.stack([opened, self._opened - opened]), self._null)
        gain = np.nan_to_num(found.likelihood - self._null.likelihood).clip(min=0)
        return np.sign(found.levels[0] - found.levels[1]) * np.sqrt(2 * gain)

    def _fitted(self, sides: list[np.ndarray], opened: np.ndarray, start: _Fit) -> _Fit:
        x, weights = np.stack([_quadrature(side) for side in sides], axis=1)  # (sides, points)
        cells = weights.sum(axis=1, keepdims=True)

        def block(first: int) -> _Fit:
            some = slice(first, first + _BLOCK)
            level, slope = start.levels[0, some], start.slope[some]
            expected = (weights[:, None] @ sigmoid(level + slope * x[..., None]))[:, 0]
            levels = level + _log_odds(opened[:, some], cells) - _log_odds(expected, cells)
            sums = opened[:, some], self._moment[some]
            return _newton(x, weights, *sums, levels, slope.copy(), self._fit_slope)

        parts = in_threads(block, range(0, max(opened.shape[1], 1), _BLOCK))
        return _Fit(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))


def _log_odds(opened: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.log((opened + 1e-6) / (np.maximum(cells - opened, 0) + 1e-6))


def _newton(
    x: np.ndarray,
    weights: np.ndarray,
    opened: np.ndarray,
    moment: np.ndarray,
    levels: np.ndarray,
    slope: np.ndarray,
    fit_slope: bool,
) -> _Fit:
    """Improves `levels` and `slope` in place. The levels meet only through the slope."""
    powers = weights[:, None] * x[:, None] ** np.arange(3)[:, None]  # (sides, 3, points)
    likelihood, active = np.full(len(slope), np.nan), np.arange(len(slope))
    for _ in range(_ITERATIONS):
        a, b, k, m = levels[:, active], slope[active], opened[:, active], moment[active]
        logits = a[:, None] + b * x[..., None]  # (sides, points, columns)
        chance = sigmoid(logits)
        expected, depth = (powers[:, :2] @ chance).swapaxes(0, 1)
        own, cross, square = (powers @ (chance * (1 - chance))).swapaxes(0, 1)
        by_level, by_slope, own = k - expected, m - depth.sum(axis=0), own + 1e-9
        slope_step = fit_slope * (by_slope - (cross * by_level / own).sum(axis=0))
        slope_step /= (square - cross**2 / own).sum(axis=0).clip(min=0) + 1e-9
        level_step = (by_level - cross * slope_step) / own
        left = ((by_level * level_step).sum(axis=0) + by_slope * slope_step) / 2
        done = left < _TOLERANCE
        normaliser = powers[:, :1] @ np.log1p(np.exp(logits[..., done].clip(max=700)))
        reached = (a * k).sum(axis=0) + b * m + left
        likelihood[active[done]] = reached[done] - normaliser.sum(axis=(0, 1))
        longest = np.maximum(np.abs(level_step).max(axis=0), np.abs(slope_step))
        damping = np.maximum(longest / _LONGEST_STEP, 1)
        levels[:, active], slope[active] = a + level_step / damping, b + slope_step / damping
        if not len(active := active[~done]):
            break
    return _Fit(levels, slope, likelihood)


def _quadrature(values: np.ndarray) -> np.ndarray:
    """(2, _POINTS): points and weights with the first moments of `values`, by Lanczos."""
    distinct, repeats = np.unique(values, return_counts=True)
    if len(distinct) <= _POINTS:
        return np.pad([distinct, repeats], [(0, 0), (0, _POINTS - len(distinct))])
    basis = np.sqrt(repeats / len(values))[:, None]
    for _ in range(_POINTS - 1):
        basis = np.linalg.qr(np.c_[basis, distinct * basis[:, -1]]).Q
    points, vectors = np.linalg.eigh(basis.T @ (distinct[:, None] * basis))
    return np.stack([points, vectors[0] ** 2 * len(values)])
