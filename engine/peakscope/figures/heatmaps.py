"""Heatmaps whose rows or columns come in named blocks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from peakscope.figures.style import BLUES, DIVERGING, blank, colorbar, named_axis, room_for, text

Blocks = Mapping[str, int]
"""Each block's name and size, in order."""

_MOST_NAMES = 48


def heatmap(
    table: pd.DataFrame,
    legend: str | None,
    height: int = 520,
    *,
    rows: Blocks | None = None,
    columns: Blocks | None = None,
    limits: tuple[float, float] | None = None,
    hints: Sequence[str] | None = None,
) -> go.Figure:
    """With `hints`, one for each row, a click on a row gives its position as y."""
    if table.empty:
        return blank(height).update_layout(xaxis_visible=False, yaxis_visible=False)
    values = table.to_numpy(np.float32)
    low, high = limits or (min(0.0, np.nanmin(values)), np.nanquantile(values, 0.99) or 1.0)
    across, down = _axis(table.columns, columns), _axis(table.index, rows)
    figure = blank(max(height, room_for(len(down["ticktext"]), across["ticktext"]))).add_heatmap(
        z=values,
        zmin=float(low),
        zmax=float(high),
        colorscale=DIVERGING if low < 0 else BLUES,
        showscale=legend is not None,
        colorbar=colorbar(legend),
        hoverinfo="skip" if hints else "z",
    )
    if hints:  # heatmaps report no selection
        figure.add_bar(
            x=np.full(len(table), table.shape[1]),
            y=np.arange(len(table)),
            base=-0.5,
            width=1,
            orientation="h",
            opacity=0,
            hovertext=[text(hint) for hint in hints],
            hoverinfo="text",
            showlegend=False,
        )
    line = {"type": "line", "line": {"color": "#5B6470", "width": 0.6}}
    shapes = [line | {"xref": "x domain", "x0": 0, "x1": 1, "y0": y, "y1": y} for y in _cuts(rows)]
    shapes += [
        line | {"yref": "y domain", "y0": 0, "y1": 1, "x0": x, "x1": x} for x in _cuts(columns)
    ]
    return figure.update_layout(
        xaxis=across | {"range": [-0.5, table.shape[1] - 0.5]},
        yaxis=down | {"range": [len(table) - 0.5, -0.5]},
        shapes=shapes,
        hoverlabel={"bgcolor": "white", "font": {"color": "black"}},
    )


def standardised(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's z-scores."""
    centred = table.sub(table.mean(axis=1), axis=0)
    return centred.div(table.std(axis=1, ddof=0).clip(lower=1e-12), axis=0)


def _axis(names: pd.Index, blocks: Blocks | None) -> dict[str, Any]:
    """A name that would touch the one before it is left out."""
    sizes = pd.Series(1, names) if blocks is None else pd.Series(blocks)[lambda size: size > 0]
    gap = len(names) / min(_MOST_NAMES, 1.5 * len(sizes) + 15)
    shown, places = [], [-gap - 1]
    for name, place in (sizes.cumsum() - (sizes + 1) / 2).items():
        if place - places[-1] >= gap:
            shown.append(name)
            places.append(place)
    return named_axis(shown, places[1:], names.name or "")


def _cuts(blocks: Blocks | None) -> list[float]:
    return (np.unique(np.cumsum(list(blocks.values())))[:-1] - 0.5).tolist() if blocks else []
