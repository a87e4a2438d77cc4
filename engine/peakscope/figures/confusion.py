"""Confusion matrices."""

import pandas as pd
import plotly.graph_objects as go

from peakscope.figures.style import BLUES, blank, named_axis, room_for, slant, text

_MAX_WRITTEN = 900  # squares; beyond it the counts show on hover only


def confusion_matrix(
    table: pd.DataFrame, across: str, height: int = 560, *, clickable: bool = False
) -> go.Figure:
    """Cell counts, shaded by their share of the row. A click gives x (column) and y (row)."""
    counts, height = table.to_numpy(), max(height, room_for(len(table), table.columns))
    hover = [
        [
            f"{text(row)} in {text(column)}: {n:,} cells"
            for column, n in zip(table, line, strict=True)
        ]
        for row, line in zip(table.index, counts, strict=True)
    ]
    figure = blank(height).add_heatmap(
        z=counts / counts.sum(axis=1, keepdims=True),
        zmin=0,
        zmax=1,
        colorscale=BLUES,
        showscale=False,
        text=[[str(n) if n else "" for n in line] for line in counts],
        texttemplate="%{text}" if counts.size <= _MAX_WRITTEN else None,
        hovertext=hover,
        hoverinfo="text",
        xgap=1,
        ygap=1,
    )

    if clickable:  # heatmaps report no selection
        y, x = counts.nonzero()
        marker = {"symbol": "square", "size": max(8, height / 1.6 / max(counts.shape))}
        figure.update_traces(hoverinfo="skip").add_scatter(
            x=x.tolist(),
            y=y.tolist(),
            mode="markers",
            marker=marker,
            showlegend=False,
            opacity=0,
            hovertext=[hover[i][j] for i, j in zip(y, x, strict=True)],
            hoverinfo="text",
        )
        figure.update_layout(
            xaxis={"range": [-0.5, counts.shape[1] - 0.5]},
            hoverlabel={"bgcolor": "white", "font": {"color": "black"}},
        )

    return figure.update_layout(
        xaxis=named_axis(table.columns, title=across) | slant(table.columns),
        yaxis=named_axis(table.index, title=table.index.name) | {"autorange": "reversed"},
    )
