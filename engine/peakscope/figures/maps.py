"""Cells on a two-dimensional map."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from peakscope.figures.style import FROM_GREY, MISSING, blank, color, colorbar, shortened, text

MAX_POINTS = 50_000
"""Of more cells, a random sample is drawn."""

_NAME_LENGTH, _MOST_LETTERS = 18, 360  # with more, names would hide the cells
_LINE = 20  # pixels
_HALO = ", ".join(["0 0 2px white"] * 4)  # a solid box would hide a small cluster
_NAME_STYLE = {
    "showarrow": False,
    "font": {"size": 13, "color": "#1B1F24", "shadow": _HALO},
    "bgcolor": "rgba(255,255,255,0.55)",
}


def by_label(
    points: np.ndarray,
    labels: pd.Series,
    colors: Mapping[str, int] | None = None,
    height: int = 560,
    *,
    written: bool = True,
) -> go.Figure:
    """`labels` is categorical; without `colors`, they follow the order of its categories."""
    figure, shown = _map(height), _sample(len(points))
    codes, names = labels.cat.codes.to_numpy(), labels.cat.categories
    groups = [
        (code, name, color(colors[name] if colors else code)) for code, name in enumerate(names)
    ]
    written &= sum(min(len(name), _NAME_LENGTH) + 2 for name in names) <= _MOST_LETTERS
    middles = {}
    for code, name, shade in [(-1, "no label", MISSING), *groups]:
        here = points[shown[codes[shown] == code]]
        if not len(here):
            continue
        figure.add_scattergl(
            x=here[:, 0],
            y=here[:, 1],
            mode="markers",
            name=f"{shortened(name)} ({(codes == code).sum():,})",
            marker={"color": shade, "size": _size(len(shown))},
            hovertemplate=f"{text(name)}<extra></extra>",
        )
        if written and code >= 0:
            middles[name] = here[np.abs(here - np.median(here, axis=0)).sum(axis=1).argmin()]
    notes = (
        _apart(middles, 0.8 * height / max(np.ptp(points, axis=0).max(), 1e-9)) if middles else []
    )
    return figure.update_layout(
        annotations=notes, showlegend=True, legend={"itemsizing": "constant"}
    )


def _apart(places: Mapping[str, np.ndarray], pixels: float) -> list[dict]:
    """Each name at its place, or a line above or below; if none is free, only in the legend."""
    notes, taken = [], np.empty((0, 3))  # middles and half widths, in pixels
    for name, place in places.items():
        (x, y), half = place * pixels, 4 + 3.6 * min(len(name), _NAME_LENGTH)
        beside = taken[np.abs(taken[:, 0] - x) < taken[:, 2] + half, 1]
        free = (up for up in (0, _LINE, -_LINE) if (np.abs(beside - y - up) >= _LINE).all())
        if (up := next(free, None)) is not None:
            taken = np.vstack([taken, [x, y + up, half]])
            at = {"x": float(place[0]), "y": float(place[1] + up / pixels)}
            notes.append(at | _NAME_STYLE | {"text": shortened(name, _NAME_LENGTH)})
    return notes


def by_number(
    points: np.ndarray, values: pd.Series, height: int = 560, among: pd.Series | None = None
) -> go.Figure:
    """The scale is that of `among`, less its top and bottom 1%, which would wash it out."""
    shown, among = _sample(len(points)), values if among is None else among
    among = among[np.isfinite(among)]
    low, high = among.quantile([0.01, 0.99])
    is_sparse = low == 0 and (among == 0).mean() > 0.2
    if is_sparse:  # the few cells with a count go on top of the grey ones
        high = among[among > 0].quantile(0.9)
        shown = shown[np.argsort(values.to_numpy()[shown], kind="stable")]
    return _map(height).add_scattergl(
        x=points[shown, 0],
        y=points[shown, 1],
        mode="markers",
        marker={
            "color": values.to_numpy()[shown],
            "colorscale": FROM_GREY if is_sparse else "Viridis",
            "size": _size(len(shown)),
            "colorbar": colorbar(values.name),
        }
        | ({"cmin": low, "cmax": high} if low < high else {}),
        hovertemplate="%{marker.color:,.4~r}<extra></extra>",
    )


def lit(points: np.ndarray, is_lit: np.ndarray, height: int = 560) -> go.Figure:
    """Some cells in colour, over all the others in grey."""
    figure, shown = _map(height), _sample(len(points))
    size = _size(len(shown)) * 0.7
    for here, shade, grow in (
        (points[shown], "#C4C8CE", 0),
        (points[is_lit][:MAX_POINTS], color(5), 2),
    ):
        marker = {"color": shade, "size": size + grow}
        figure.add_scattergl(
            x=here[:, 0], y=here[:, 1], mode="markers", marker=marker, hoverinfo="skip"
        )
    return figure.update_layout(showlegend=False)


def plain(points: np.ndarray, height: int = 560) -> go.Figure:
    """For a few cells, redrawn often: without WebGL, which is slow to start."""
    marker = {"color": color(0), "size": _size(len(points)), "opacity": 0.6}
    return _map(height).add_scatter(
        x=points[:, 0], y=points[:, 1], mode="markers", marker=marker, hoverinfo="skip"
    )


def side_by_side(
    parts: pd.Series, draw: Callable[[np.ndarray, int], go.Figure], points: np.ndarray, height: int
) -> go.Figure:
    """A panel for each part, all in one frame. `draw` gives the map of a mask of the cells."""
    sizes = parts.value_counts(sort=False)[lambda size: size > 0]
    across = len(sizes) if len(sizes) <= 3 else min(4, -(-len(sizes) // 2))
    down = -(-len(sizes) // across)
    figure = make_subplots(
        down, across, subplot_titles=[f"{shortened(name)} ({n:,})" for name, n in sizes.items()],
        horizontal_spacing=0.02, vertical_spacing=0.07, figure=blank(max(height, 250 * down)),
    )  # fmt: skip
    seen = set()
    for place, name in enumerate(sizes.index):
        for trace in draw((parts == name).to_numpy(), height).data:
            group = (trace.name or "").rpartition(" (")[0]  # without its count
            trace.update(
                name=group, legendgroup=group, showlegend=bool(group) and group not in seen
            )
            trace.marker.update(size=_size(len(points)), showscale=not group and not place)
            figure.add_trace(trace, place // across + 1, place % across + 1)
            seen.add(group)
    low, high = points.min(axis=0), points.max(axis=0)
    x, y = np.c_[low - 0.04 * (high - low), high + 0.04 * (high - low)].tolist()
    figure.update_xaxes(visible=False, range=x).update_yaxes(visible=False, range=y)
    return figure.update_annotations(font_size=13).update_layout(legend={"itemsizing": "constant"})


def paired(
    layouts: Mapping[str, np.ndarray],
    labels: pd.Series,
    colors: Mapping[str, int] | None,
    height: int,
) -> go.Figure:
    """The same cells on several maps. Labels are drawn in turns, so that none hides the others."""
    titles = [text(title) for title in layouts]
    figure = make_subplots(
        1, len(layouts), subplot_titles=titles, horizontal_spacing=0.05, figure=blank(height)
    )
    turns = np.array_split(_sample(len(labels)), np.clip(40 // labels.nunique(), 1, 10))
    for column, points in enumerate(layouts.values(), start=1):
        seen = set()
        for cells in turns:
            for trace in by_label(points[cells], labels.iloc[cells], colors, written=False).data:
                group = trace.name.rpartition(" (")[0]
                is_new = column == 1 and group not in seen
                trace.update(name=group, legendgroup=group, showlegend=is_new)
                trace.marker.size = 0.8 * _size(sum(map(len, turns)))
                figure.add_trace(trace, 1, column)
                seen.add(group)
    figure.update_xaxes(visible=False).update_yaxes(visible=False)
    return figure.update_annotations(font_size=14).update_layout(legend={"itemsizing": "constant"})


def enclosed(points: np.ndarray, lassos: list[dict], boxes: list[dict]) -> np.ndarray:
    """Which points, drawn or not, lie in the shapes of a Plotly selection."""
    corners = [np.c_[shape["x"], shape["y"]] for shape in lassos]
    corners += [np.c_[np.repeat(box["x"], 2), np.take(box["y"], [0, 1, 1, 0])] for box in boxes]
    inside = np.zeros(len(points), dtype=bool)
    for polygon in corners:
        from matplotlib.path import Path  # slow to import

        inside |= Path(polygon).contains_points(points)
    return inside


def _map(height: int) -> go.Figure:
    return blank(height).update_layout(
        xaxis={"visible": False}, yaxis={"visible": False, "scaleanchor": "x"}, dragmode="pan"
    )


def _sample(n: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n)[:MAX_POINTS]


def _size(n: int) -> float:
    return float(np.clip(40 / n**0.27, 2, 9))
