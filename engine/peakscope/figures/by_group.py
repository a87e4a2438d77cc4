"""Values by group: dot plots, violins, make-up and distributions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots
from scipy.ndimage import gaussian_filter1d

from peakscope.analysis.groups import Groups
from peakscope.figures.style import (
    FROM_GREY,
    NOT_MEASURED,
    blank,
    color,
    colorbar,
    named_axis,
    room_for,
    shortened,
    text,
)

_STEPS = 60


def dots(mean: pd.DataFrame, share: pd.DataFrame, legend: str) -> go.Figure:
    """Groups by genes. Colour is relative to a gene's highest group; NaN is "not measured"."""
    y, x = np.nonzero(mean.notna().to_numpy())
    means, shares = mean.to_numpy()[y, x], share.to_numpy()[y, x]
    largest = float(np.clip(800 / mean.shape[1], 8, 24))
    figure = blank(max(380, 140 + 30 * len(mean))).add_scatter(
        x=x,
        y=y,
        mode="markers",
        marker={
            "size": 2 + (largest - 2) * np.sqrt(shares / max(shares.max(initial=0), 1e-9)),
            "color": means / mean.max().to_numpy()[x].clip(min=1e-12),
            "colorscale": FROM_GREY,
            "cmin": 0,
            "cmax": 1,
            "opacity": 1,
            "line": {"width": 0},
            "colorbar": colorbar(legend),
        },
        hovertext=[
            f"{text(mean.columns[j])} in {text(mean.index[i])}: mean {m:.3g}, {s:.1%} of cells"
            for i, j, m, s in zip(y, x, means, shares, strict=True)
        ],
        hoverinfo="text",
    )
    for column in np.flatnonzero(mean.isna().all()):
        place = {"x": column, "y": (len(mean) - 1) / 2, "textangle": -90}
        figure.add_annotation(text=NOT_MEASURED, showarrow=False, **place)
    return figure.update_layout(
        xaxis=named_axis(mean.columns) | {"tickangle": -60, "range": [-0.6, mean.shape[1] - 0.4]},
        yaxis=named_axis(mean.index) | {"range": [len(mean) - 0.4, -0.6]},
    )


def violins(
    values: pd.DataFrame,
    groups: Groups,
    title: str = "",
    height: int | None = None,
    *,
    top: float | None = None,
) -> go.Figure:
    """A row of violins for each column of `values`, on that column's own scale; bars are means."""
    rows, names = values.shape[1], list(values.columns)
    outlines: list[list[np.ndarray]] = [[] for _ in groups.names]
    marks, notes, members = [], [], [groups.codes == g for g in range(len(groups.names))]
    for row, column in enumerate(values.to_numpy().T):
        floor, known = rows - 1 - row, column[(groups.codes >= 0) & np.isfinite(column)]
        if not len(known):
            notes.append({"x": (len(members) - 1) / 2, "y": floor + 0.4, "text": NOT_MEASURED})
            continue
        low, high = min(known.min(), 0), max(np.quantile(known, 0.999), known.max() / 4, 1e-9)
        high = top or high
        marks += [(-0.6, floor), (len(members) - 0.4, floor), (np.nan, np.nan)] * bool(top)
        zero = floor - 0.85 * low / (high - low)
        if low < 0 and not top:
            marks += [(-0.6, zero), (len(members) - 0.4, zero), (np.nan, np.nan)]
            notes.append({"x": -0.6, "y": zero + 0.02, "text": "0", "xanchor": "left"})
        heights = floor + np.linspace(0, 0.85, _STEPS)
        notes.append({"x": -0.5, "y": floor + 0.85, "text": f"{high:.2g}", "xanchor": "left"})
        for g, cells in enumerate(members):
            here = column[cells & np.isfinite(column)]
            counts = np.histogram(here.clip(max=high), _STEPS, (low, high))[0]
            density = gaussian_filter1d(counts.astype(float), 1.5)
            reach = slice(np.flatnonzero(counts).max(initial=0) + 1)
            half = np.sqrt(density / max(density.max(), 1e-9))[reach] * 0.42
            y = heights[reach]
            outlines[g].append(
                np.c_[np.r_[g - half, g + half[::-1], np.nan], np.r_[y, y[::-1], np.nan]]
            )
            mean = floor + 0.85 * (here.sum() / max(len(here), 1) - low) / (high - low)
            marks += [(g - 0.2, mean), (g + 0.2, mean), (np.nan, np.nan)]
    figure = blank(height or 110 + max(70 * rows, 380))
    for name, shade, parts in zip(groups.names, groups.colors, outlines, strict=True):
        if parts:
            x, y = np.vstack(parts).T
            style = {"fill": "toself", "fillcolor": color(shade), "mode": "none"}
            figure.add_scatter(x=x, y=y, text=text(name), hoverinfo="text", **style)
    x, y = np.reshape(marks, (-1, 2)).T
    line = {"color": "#6B7480", "width": 1.5}
    figure.add_scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip")
    return figure.update_layout(
        showlegend=False,
        annotations=[note | {"showarrow": False, "font": {"size": 11}} for note in notes],
        xaxis=named_axis(groups.names) | {"range": [-0.6, len(members) - 0.4]},
        yaxis=named_axis(names[::-1], np.arange(rows) + 0.4, title) | {"range": [-0.05, rows]},
    )


def make_up(
    table: pd.DataFrame, colors: Mapping[str, int] | None = None, height: int = 480
) -> go.Figure:
    """A bar for each row of counts, divided among the columns."""
    totals = table.sum(axis=1)
    height = min(height, 130 + 44 * len(table)) if table.shape[1] < 8 else height
    figure = blank(max(height, room_for(len(table))))
    for place, (name, counts) in enumerate(table.items()):
        figure.add_bar(
            x=(100 * counts / totals.clip(lower=1)).to_numpy(),
            y=np.arange(len(table)),
            orientation="h",
            name=shortened(name),
            marker={"color": color(colors[name] if colors else place)},
            customdata=counts.to_numpy(),
            hovertemplate=f"{text(name)}: %{{x:.1f}}% (%{{customdata:,}})<extra></extra>",
        )
    names = [f"{name} ({total:,})" for name, total in totals.items()]
    return figure.update_layout(
        barmode="stack",
        legend={"traceorder": "normal"},
        xaxis={"title": "%", "range": [0, 100], "automargin": True},
        yaxis=named_axis(names) | {"autorange": "reversed"},
    )


def distributions(
    values: pd.DataFrame, sets: Mapping[str, np.ndarray], height: int = 280
) -> go.Figure:
    """A panel for each column, with a curve for each set of rows."""
    figure = make_subplots(cols=values.shape[1], horizontal_spacing=0.05, figure=blank(height))
    for panel, (title, column) in enumerate(values.items(), start=1):
        high = max(np.nan_to_num(column[mask].quantile(0.98)) for mask in sets.values()) or 1
        for place, (name, mask) in enumerate(sets.items()):
            counts, edges = np.histogram(column[mask].dropna(), 40, (0, high * 1.02))
            figure.add_scatter(
                x=(edges[1:] + edges[:-1]) / 2, y=gaussian_filter1d(100 * counts / mask.sum(), 0.8),
                name=name, mode="lines", line={"color": color(place)}, showlegend=panel == 1,
                row=1, col=panel,
            )  # fmt: skip
        figure.update_xaxes(title=str(title), automargin=True, showgrid=False, col=panel)
    figure.update_yaxes(automargin=True, zeroline=False, rangemode="tozero")
    return figure.update_layout(yaxis_title="% of the set", legend={"orientation": "h", "y": 1.15})
