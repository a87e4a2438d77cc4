"""Pictures of enrichment: which names each set has, which sets share them, and how strongly."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from peakscope.figures.heatmaps import heatmap
from peakscope.figures.style import MISSING, blank, color, named_axis, room_for, shortened, text

_COMBINATIONS = 24
_INK = "#5B7FA6"


def named_heatmap(
    table: pd.DataFrame, legend: str, height: int, limits: tuple[float, float] | None = None
) -> go.Figure:
    """With room for long names on its rows."""
    figure = heatmap(table, legend, height, limits=limits)
    shown = table.index[np.array(figure.layout.yaxis.tickvals, dtype=int)]
    names = [shortened(re.sub(r" \(GO:\d+\)$", "", name), 44) for name in shown]
    return figure.update_yaxes(ticktext=names, tickfont={"size": 11}).update_layout(margin={"t": 8})


def strengths(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Names by sets: -log10 of the FDR."""
    rates = table[table["name"].isin(names)].pivot(index="name", columns="set", values="FDR")
    rates = rates.loc[list(names), table["set"].unique()].rename_axis(index=None, columns=None)
    return -np.log10(rates.clip(lower=1e-300))


def upset(found: Mapping[str, Sequence[str]], height: int) -> go.Figure:
    """Bars count the names that are in exactly the sets marked below them."""
    homes: dict[str, list[int]] = {}
    for row, names in enumerate(found.values()):
        for name in names:
            homes.setdefault(name, []).append(row)
    common = Counter(map(tuple, homes.values())).most_common(_COMBINATIONS)
    sizes, places = np.array([size for _, size in common]), np.arange(len(common))
    step = sizes.max() * min(0.16, 1.6 / len(found))
    levels = -step * (np.arange(len(found)) + 0.8)
    hints = [
        ", ".join([text(n) for n in homes if tuple(homes[n]) == rows][:6]) for rows, _ in common
    ]
    figure = blank(height).add_bar(
        x=places, y=sizes, width=0.7, marker={"color": _INK}, hovertext=hints, hoverinfo="text"
    )
    every = np.array([(x, y) for x in places for y in levels])
    marked = np.array([(x, levels[row]) for x, (rows, _) in enumerate(common) for row in rows])
    ties = [
        [x, levels[rows[0]], x, levels[rows[-1]], np.nan, np.nan]
        for x, (rows, _) in enumerate(common)
    ]
    dot = {"size": float(np.clip(180 / len(found), 4, 11))}
    for points, style in (
        (every, {"mode": "markers", "marker": dot | {"color": MISSING, "opacity": 0.3}}),
        (np.reshape(ties, (-1, 2)), {"mode": "lines", "line": {"color": _INK, "width": 2}}),
        (marked, {"mode": "markers", "marker": dot | {"color": _INK}}),
    ):
        figure.add_scatter(x=points[:, 0], y=points[:, 1], hoverinfo="skip", **style)
    for x, size in enumerate(sizes):
        figure.add_annotation(x=x, y=size + 0.06 * sizes.max(), text=str(size), showarrow=False)
    labels = [f"{name} ({len(names)})" for name, names in found.items()]
    return figure.update_layout(
        showlegend=False,
        xaxis=named_axis([""], [0]) | {"range": [-0.6, max(len(common), 8) - 0.4]},
        yaxis=named_axis(labels, levels) | {"range": [levels[-1] - step, 1.14 * sizes.max()]},
    )


def against_expected(table: pd.DataFrame, colors: Mapping[str, int], title: str) -> go.Figure:
    """For each `set`, what was `found` beside what was `expected`, as shares of its `size`."""
    rows, figure = (
        np.arange(len(table)),
        blank(max(min(460, 130 + 48 * len(table)), room_for(len(table)))),
    )
    shades = [color(colors.get(name, 0)) for name in table["set"]]
    for column, shift, shade in (("found", -0.17, shades), ("expected", 0.24, MISSING)):
        figure.add_bar(
            x=(100 * table[column] / table["size"]).to_numpy(), y=rows + shift, orientation="h",
            width=0.52 if column == "found" else 0.26, marker={"color": shade},
            name="all other peaks", showlegend=column == "expected",
            hovertemplate="%{x:.2f}%<extra></extra>",
        )  # fmt: skip
    return figure.update_layout(
        barmode="overlay",
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        xaxis={"title": title, "automargin": True},
        yaxis=named_axis(table["set"]) | {"autorange": "reversed"},
    )


def by_distance(tested: pd.DataFrame, height: int) -> go.Figure:
    """The `linked` share of the pairs at each distance in kb, which is the index."""
    return (
        blank(height)
        .add_bar(
            x=tested.index.to_numpy(),
            y=tested["linked"].to_numpy() * 100,
            width=0.85 * 2 * tested.index[0],
            marker={"color": _INK},
            hovertemplate="%{y:.2f}%<extra></extra>",
        )
        .update_layout(
            xaxis={"title": "distance (kb)", "automargin": True},
            yaxis={"title": "% of the pairs that are linked", "automargin": True},
        )
    )
