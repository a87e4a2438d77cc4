"""What differs when a figure is shown in the browser and not saved."""

import plotly.graph_objects as go

from peakscope.figures.style import BLUES, DIVERGING, FROM_GREY

_FEW_POINTS = 3_000  # WebGL takes longer to start than these take to draw without it
_ON_DARK = [
    (BLUES, [[0, "#1A212C"], [0.5, "#2F73A8"], [1, "#B5DDF7"]]),
    (DIVERGING, [[0, "#5AA9EE"], [0.5, "#22262E"], [1, "#F26B5E"]]),
    (FROM_GREY, [[0, "#3B424D"], [0.35, "#B0532A"], [0.7, "#F2A65A"], [1, "#FFF1C2"]]),
]


def for_screen(figure: go.Figure, *, dark: bool) -> go.Figure:
    """The figure itself is left as it is."""
    points = [len(trace.x) for trace in figure.data if trace.type == "scattergl"]
    if points and sum(points) <= _FEW_POINTS:
        traces = [trace.to_plotly_json() for trace in figure.data]
        plain = [t | {"type": t["type"].replace("scattergl", "scatter")} for t in traces]
        figure = go.Figure(plain, figure.layout)
    if dark:
        figure = go.Figure(figure)
        for trace in figure.data:
            scaled = trace if trace.type == "heatmap" else trace.marker
            own = [list(stop) for stop in scaled.colorscale or ()]
            for light, darker in _ON_DARK:
                if own == light:
                    scaled.colorscale = darker
    return figure
