"""Conditions compared: samples as dots, effects without a test, and changes by group."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from peakscope.figures.style import MISSING, blank, color, named_axis, shortened, slant, text

CONTROL, TREATED = color(0), color(5)  # also for lost and gained, as in the volcano plot
_MAX_POINTS, _MAX_NAMES = 6_000, 16
_LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom"}


def sample_map(points: pd.DataFrame, conditions: pd.Series, height: int) -> go.Figure:
    """A dot for each row of two coordinates. In `conditions` the control comes first."""
    figure = blank(height)
    for condition, shade in zip(conditions.unique(), (CONTROL, TREATED), strict=True):
        here = points[(conditions == condition).to_numpy()]
        figure.add_scatter(
            x=here.iloc[:, 0],
            y=here.iloc[:, 1],
            mode="markers",
            name=shortened(condition),
            marker={"color": shade, "size": 14},
            hovertext=[text(name) for name in here.index],
            hoverinfo="text",
        )
    low, high = points.min().to_numpy(), points.max().to_numpy()
    room = 0.15 * (high - low).max() or 1
    if len(points) <= _MAX_NAMES:
        for name, (x, y) in zip(points.index, points.to_numpy(), strict=True):
            above = y + 0.045 * (high[1] - low[1] + 2 * room)
            figure.add_annotation(x=x, y=above, text=shortened(name), showarrow=False)
    x, y = (
        {"title": title, "range": [a - room, b + room], "automargin": True, "zeroline": False}
        for title, a, b in zip(points.columns, low, high, strict=True)
    )
    return figure.update_layout(xaxis=x, yaxis=y, legend=_LEGEND)


def proportions(shares: pd.DataFrame, conditions: pd.Series, height: int) -> go.Figure:
    """Groups by samples, as a dot for each, with a line at each condition's mean."""
    figure, groups = blank(height), np.arange(len(shares))
    sides = zip(conditions.unique(), (CONTROL, TREATED), (-0.19, 0.19), strict=True)
    for condition, shade, side in sides:
        here = 100 * shares.loc[:, (conditions == condition).to_numpy()]
        spread = np.linspace(-0.12, 0.12, here.shape[1] + 2)[1:-1]
        figure.add_scatter(
            x=(groups[:, None] + side + np.array([-0.14, 0.14, np.nan])).ravel(),
            y=here.mean(axis=1).repeat(3).to_numpy(),
            mode="lines",
            line={"color": shade, "width": 1.5},
            hoverinfo="skip",
            showlegend=False,
        )
        figure.add_scatter(
            x=(groups[:, None] + side + spread).ravel(),
            y=here.to_numpy().ravel(),
            mode="markers",
            name=shortened(condition),
            marker={"color": shade, "size": 8, "opacity": 0.8},
            hovertext=[f"{text(s)}: {v:.1f}% {text(g)}" for (g, s), v in here.stack().items()],
            hoverinfo="text",
        )
    return figure.update_layout(
        xaxis=named_axis(shares.index) | slant(shares.index) | {"range": [-0.6, len(shares) - 0.4]},
        yaxis={"title": "% of the sample's cells", "rangemode": "tozero", "automargin": True},
        legend=_LEGEND,
    )


def effects(
    fold: pd.Series, mean: pd.Series, names: Callable[[np.ndarray], pd.Series], height: int
) -> go.Figure:
    """Fold change against mean, the largest first. A click gives a row's index as customdata."""
    rest = np.random.default_rng(0).permutation(np.arange(_MAX_POINTS // 4, len(fold)))
    rows = np.r_[: min(_MAX_POINTS // 4, len(fold)), rest[: 3 * _MAX_POINTS // 4]]
    figure = blank(height).add_scattergl(
        x=mean.to_numpy()[rows],
        y=fold.to_numpy()[rows],
        mode="markers",
        marker={"color": MISSING, "size": 5},
        customdata=fold.index[rows].tolist(),
        hovertext=[text(name) for name in names(fold.index.to_numpy()[rows])],
        hoverinfo="text",
    )
    return figure.update_layout(
        xaxis={"title": mean.name, "automargin": True, "zeroline": False},
        yaxis={"title": fold.name, "automargin": True},
    )


def changes_by_group(table: pd.DataFrame, height: int) -> go.Figure:
    """`table` has each group's numbers of `lost` and `gained` peaks."""
    figure = blank(height)
    for name, shade, side in (("lost", CONTROL, -0.2), ("gained", TREATED, 0.2)):
        figure.add_bar(
            x=np.arange(len(table)) + side,
            y=table[name].fillna(0).to_numpy(int),
            width=0.38,
            name=name,
            marker={"color": shade},
            hovertemplate=f"%{{y:,}} {name}<extra></extra>",
        )
    top = max(10, 1.05 * table[["lost", "gained"]].fillna(0).max(axis=None))
    return figure.update_layout(
        barmode="overlay",
        xaxis=named_axis(table.index) | slant(table.index),
        yaxis={"title": "peaks", "range": [0, top], "automargin": True},
        legend=_LEGEND,
    )
