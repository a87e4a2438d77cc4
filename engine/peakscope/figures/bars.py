"""One number for each name."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go

from peakscope.figures.style import blank, color, room_for, shortened


def bars(values: pd.Series, colors: Mapping[str, int], height: int = 480) -> go.Figure:
    """Shares from 0 to 1, as horizontal bars in their names' colours."""
    rows = list(range(len(values)))
    figure = blank(max(min(height, 90 + 36 * len(values)), room_for(len(values)))).add_bar(
        x=values.to_numpy(),
        y=rows,
        orientation="h",
        marker={"color": [color(colors.get(name, -1)) for name in values.index]},
        texttemplate="%{x:.2f}",
        hoverinfo="skip",
    )
    names = {"tickvals": rows, "ticktext": [shortened(name) for name in values.index]}
    return figure.update_layout(
        xaxis={"title": values.name, "range": [0, 1], "automargin": True},
        yaxis=names
        | {"autorange": "reversed", "automargin": True, "showgrid": False, "zeroline": False},
    )
