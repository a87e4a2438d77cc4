"""A figure on a page, with its downloads."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from peakscope.figures.screen import for_screen
from peakscope.io.tables import to_csv

FORMATS = ("png", "svg", "pdf")
WIDTHS = {"Two columns, 183 mm": 183, "One and a half, 120 mm": 120, "One column, 89 mm": 89}
_GROUPS_BESIDE = 24


def chart(figure: go.Figure, name: str, *, tools: bool = True, **options: Any) -> Any:
    """`options` are those of `st.plotly_chart`."""
    shown = for_screen(figure, dark=st.context.theme.type == "dark")
    lasso = ["select2d", "lasso2d"] * ("lasso" not in options.get("selection_mode", ()))
    hidden = {"modeBarButtonsToRemove": ["toImage", "autoScale2d", *lasso]}
    config = {"displaylogo": False} | (hidden if tools else {"displayModeBar": False})
    return st.plotly_chart(shown, key=name, config=config, **options)


def clicked(figure: go.Figure, name: str, on_click: Callable[[dict[str, Any]], None]) -> None:
    """A chart that reports a click's point once, and then forgets it."""
    key = f"{name}-{st.session_state.setdefault('clicks', 0)}"
    for point in selectable(figure, key, "points")["points"][:1]:
        st.session_state["clicks"] += 1
        on_click(point)


def selectable(
    figure: go.Figure, name: str, *modes: Literal["points", "lasso", "box"], tools: bool = True
) -> Any:
    """A chart, and the points or shapes that are chosen on it."""
    return chart(figure, name, tools=tools, on_select="rerun", selection_mode=modes)["selection"]


def toolbar() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center")


def table_height(table: pd.DataFrame, most: int) -> int:
    """A fixed height would pad a short table with empty rows."""
    return min(most, 38 + 35 * max(len(table), 1))


def panes(widths: Sequence[float], n_groups: int) -> Sequence[DeltaGenerator]:
    """Side by side; or one below the other, if a picture of so many groups needs the full width."""
    if n_groups > _GROUPS_BESIDE:
        return [st.container() for _ in widths]
    return st.columns(widths, gap="medium")


def one_of(where: DeltaGenerator, name: str, options: Sequence[str]) -> str:
    """A row of buttons, of which the first is on until the user picks another."""
    return where.segmented_control(
        name,
        options,
        default=options[0],
        required=True,
        key=f"one of {name}",
        persist_state="session",
        label_visibility="collapsed",
    )


def saved_chart(figure: go.Figure, name: str, numbers: pd.DataFrame, bar: DeltaGenerator) -> None:
    chart(figure, name)
    with bar:
        save_menu(figure, name, lambda: numbers)


def tabs(views: Mapping[str, Callable[..., None]], key: str, *arguments: object) -> None:
    """Only the open tab does its work."""
    for tab, draw in zip(
        st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                draw(*arguments)


def save_menu(figure: go.Figure, name: str, numbers: Callable[[], pd.DataFrame]) -> None:
    """Nothing is rendered until its button is pressed."""
    with st.popover("Save figure", icon=":material/download:", type="tertiary", key=f"{name}.save"):
        width = WIDTHS[st.radio("Width", WIDTHS, key=f"{name}.width")]
        for format in FORMATS:
            download(format.upper(), partial(rendered, figure, format, width), f"{name}.{format}")
        download("Numbers (CSV)", lambda: to_csv(numbers()), f"{name}.csv")


def download(label: str, content: Callable[[], bytes], file_name: str) -> None:
    st.download_button(label, content, file_name, key=file_name, on_click="ignore", width="stretch")


def rendered(figure: go.Figure, format: str, width: int) -> bytes:
    from peakscope.figures.export import render  # matplotlib takes a while to import

    return render(figure, format, width)
