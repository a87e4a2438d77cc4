"""River plots: where the cells of one grouping go in another."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from peakscope.figures.style import MISSING, blank, color, shortened, text

_THINNEST = 0.001  # of all cells; thinner streams are not drawn
_BAR = 0.025


def river(table: pd.DataFrame, colors: Mapping[str, int], height: int = 480) -> go.Figure:
    """Rows flow into columns, coloured as the columns are. Plain shapes, so that it exports."""
    table = table.loc[table.any(axis=1), table.any(axis=0)]
    shares = table.to_numpy() / table.to_numpy().sum()
    figure = blank(max(height, 24 * max(table.shape)))
    left, right = _tops(shares.sum(axis=1)), _tops(shares.sum(axis=0))
    starts = left[:, None] + shares.cumsum(axis=1) - shares
    ends = right + shares.cumsum(axis=0) - shares
    x = np.linspace(0, 1, 16)
    bend = (1 - np.cos(np.pi * x)) / 2

    def shape(
        x: np.ndarray, top: np.ndarray, size: float, shade: str, opacity: float, hover: str
    ) -> dict:
        outline = {"x": np.r_[x, x[::-1]], "y": -np.r_[top, top[::-1] + size]}
        style = {"fill": "toself", "fillcolor": shade, "opacity": opacity, "mode": "none"}
        return {"type": "scatter", "text": hover, "hoverinfo": "text"} | outline | style

    shapes, notes = [], []
    for i, j in np.argwhere(shares >= _THINNEST):
        hover = f"{text(table.index[i])} to {text(table.columns[j])}: {table.iat[i, j]:,} cells"
        top = starts[i, j] + (ends[i, j] - starts[i, j]) * bend
        shapes.append(shape(x, top, shares[i, j], color(colors[table.columns[j]]), 0.55, hover))
    sides = [
        (table.index, left, shares.sum(axis=1), 0, -1),
        (table.columns, right, shares.sum(axis=0), 1, 1),
    ]
    for names, tops, sizes, edge, outward in sides:
        for name, top, size in zip(names, tops, sizes, strict=True):
            shade = color(colors[name]) if edge else MISSING
            bar = np.array([edge, edge + outward * _BAR])
            shapes.append(shape(bar, np.full(2, top), size, shade, 1, text(name)))
            place = {"x": edge + outward * 1.5 * _BAR, "y": -top - size / 2}
            notes.append(
                place
                | {"text": shortened(name), "showarrow": False, "xanchor": ("right", "left")[edge]}
            )
    hidden = {"visible": False, "fixedrange": True}
    figure.add_traces(shapes)
    return figure.update_layout(
        annotations=notes, showlegend=False, xaxis=hidden | {"range": [-0.35, 1.35]}, yaxis=hidden
    )


def _tops(sizes: np.ndarray) -> np.ndarray:
    """Gaps share out as much room as the cells take, so that small groups' names stay apart."""
    gap = 0.7 / len(sizes)
    return np.cumsum(sizes + gap) - sizes - gap / 2
