"""What all figures share: colours, margins and the escaping of users' text."""

import html
from collections.abc import Collection, Iterable

import plotly.graph_objects as go

# Okabe and Ito's colour-blind-safe set, then Paul Tol's, then fillers far from those. None is
# near black or white, so all show on both themes. Maps also write each name on its group.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#7B5CD6", "#C9BC1F",
    "#882255", "#44BB99", "#EE8866", "#117733", "#AA4499", "#77AADD", "#999933", "#CC3311",
    "#5C55B8", "#FFAABB", "#8C613C", "#33BBEE", "#BBCC33", "#EE3377", "#009988", "#B79CED",
    "#DDAA77", "#4F6D8A", "#7FD17F", "#CC6677", "#6B7A1F", "#9AD0D9", "#B2482F", "#E38FE0",
    "#3D8BFF", "#C4A000", "#2E7D7D", "#A98C9E", "#F2C57C", "#6A3D9A", "#5FA052", "#8F9BB3",
)  # fmt: skip
MISSING = "#A0A4AB"
NOT_MEASURED = "not measured"
FROM_GREY = [[0, "#D5D9DF"], [0.35, "#F2A65A"], [0.7, "#CC3311"], [1, "#67001F"]]
BLUES = [[0, "#F3F6FA"], [0.5, "#7FB2D6"], [1, "#08508A"]]
DIVERGING = [[0, "#2166AC"], [0.5, "#F7F7F7"], [1, "#B2182B"]]


def color(index: int) -> str:
    """Grey for -1."""
    return PALETTE[index % len(PALETTE)] if index >= 0 else MISSING


def text(value: object) -> str:
    """Plotly reads tags in any text, and `%{...}` in hover templates."""
    return html.escape(str(value), quote=False).replace("%{", "&#37;{")


def shortened(value: object, length: int = 28) -> str:
    name = str(value)
    return text(
        name if len(name) <= length else f"{name[: length // 2]}…{name[-(length // 2 - 1) :]}"
    )


def colorbar(title: object) -> dict[str, object]:
    return {"title": {"text": shortened(title, 50), "side": "right"}, "thickness": 12, "len": 0.7}


def named_axis(
    names: Iterable[object], at: Iterable[float] | None = None, title: object = ""
) -> dict[str, object]:
    """Names as tick labels, at 0, 1, 2 and so on unless told where."""
    shown = [shortened(name, 24) for name in names]
    ticks = {"tickvals": list(range(len(shown)) if at is None else at), "ticktext": shown}
    plain = {"automargin": True, "showgrid": False, "zeroline": False, "fixedrange": True}
    return {"title": shortened(title, 60)} | ticks | plain


def slant(names: Collection[object]) -> dict[str, int]:
    """For names along the bottom. Plotly's own runs off the right edge, and drops the last name."""
    is_long = max((len(str(name)) for name in names), default=0) > 4
    return {"tickangle": -40 if len(names) <= 16 else -90} if is_long and len(names) > 2 else {}


def room_for(rows: int, below: Iterable[object] = ()) -> int:
    """The least height at which the names of so many rows stay apart, above upright names."""
    return 90 + 15 * rows + 6 * min(max((len(str(name)) for name in below), default=0), 24)


def blank(height: int) -> go.Figure:
    margin = {"l": 8, "r": 8, "t": 28, "b": 8}
    return go.Figure(layout={"height": height, "margin": margin, "template": "none"})
