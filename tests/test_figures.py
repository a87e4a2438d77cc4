"""Figures stay readable in the dark theme, and with many groups and long names."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from peakscope.figures import maps
from peakscope.figures.bars import bars
from peakscope.figures.confusion import confusion_matrix
from peakscope.figures.enrichment import named_heatmap
from peakscope.figures.heatmaps import heatmap
from peakscope.figures.screen import for_screen

NAMES = [f"Effector memory T cells, interferon-high {n}" for n in range(40)]
SQUARE = pd.DataFrame(np.eye(40, dtype=int) + 1, NAMES, NAMES)


def brightness(shade):
    return sum(bytes.fromhex(shade[1:]))


def test_little_is_dark_on_a_dark_page_and_still_light_in_the_saved_figure():
    figure = heatmap(SQUARE, "Chance")
    low, *_, high = (shade for _, shade in for_screen(figure, dark=True).data[0].colorscale)
    assert brightness(low) < 150 < brightness(high)
    assert brightness(figure.data[0].colorscale[0][1]) > 700


@pytest.mark.parametrize(("cells", "kind"), [(500, "scatter"), (8_000, "scattergl")])
def test_webgl_is_for_many_cells_however_small_their_groups(cells, kind):
    points = np.random.default_rng(0).normal(size=(cells, 2))
    labels = pd.Series(pd.Categorical.from_codes(np.arange(cells) % 4, list("abcd")))
    shown = for_screen(maps.by_label(points, labels), dark=False)
    assert {trace.type for trace in shown.data} == {kind}
    assert sum(len(trace.x) for trace in shown.data) == cells


def test_names_of_groups_in_one_place_do_not_cover_each_other():
    points = np.r_[np.zeros((5, 2)), [[10, 10]]]
    notes = maps.by_label(points, pd.Series(list("abcdef"), dtype="category")).layout.annotations
    assert [note.text for note in notes] == list("abcf")
    assert all(abs(a.y - b.y) > 0.4 for a, b in combinations(notes, 2))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: heatmap(SQUARE, "Chance", 400),
        lambda: named_heatmap(SQUARE, "Chance", 400),
        lambda: confusion_matrix(SQUARE, "Group", 350),
        lambda: bars(SQUARE.iloc[0] / 2, {}, 400),
    ],
)
def test_each_of_forty_rows_has_its_name_and_a_line_of_room(draw):
    layout = draw().layout
    assert len(set(layout.yaxis.ticktext)) == 40 and layout.height >= 40 * 15


def test_a_thin_block_gives_up_its_name():
    table = pd.DataFrame(np.ones((203, 2)))
    figure = heatmap(table, None, rows={"a": 100, "b": 1, "c": 1, "d": 101})
    assert figure.layout.yaxis.ticktext == ("a", "b", "d")
