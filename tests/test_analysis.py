import csv
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from peakscope.analysis import metrics
from peakscope.analysis.cell_columns import split_columns
from peakscope.analysis.display import match_colors, match_orientation
from peakscope.figures import maps
from peakscope.figures.confusion import confusion_matrix
from peakscope.figures.export import render
from peakscope.figures.losses import loss_curves
from peakscope.figures.style import PALETTE
from peakscope.io.tables import to_csv
from peakscope.progress import Clock

KNOWN = pd.Series([*"aaaabbbcc", None], dtype="category", name="type")
FOUND = pd.Series(list("2220000111"), dtype="category")


def test_scores_leave_out_unlabelled_cells():
    scores = metrics.agreement(KNOWN, FOUND)
    assert scores["F1"] == pytest.approx(
        f1_score(list("aaaabbbcc"), list("aaabbbbcc"), average="macro")
    )
    # Of 36 pairs, 10 share a label, 10 a cluster, and 7 both.
    assert scores["ARI"] == pytest.approx((7 - 100 / 36) / (10 - 100 / 36))


def test_the_confusion_matrix_has_a_diagonal():
    assert metrics.confusion(KNOWN, FOUND).to_numpy().tolist() == [[3, 1, 0], [0, 3, 0], [0, 0, 2]]


def test_columns_are_labels_numbers_or_neither():
    n = np.arange(300)
    table = pd.DataFrame(
        {"day": n % 3, "reads": n * 7, "frip": n / 300, "ok": n > 5, "barcode": n.astype(str)}
    )
    labels, numbers = split_columns(table)
    assert (list(labels), list(numbers)) == (["day", "ok"], ["reads", "frip"])


def test_colours_follow_cells_not_numbers():
    earlier, now = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([1, 1, 3, 2, 2, 0, 0])
    assert match_colors(now, earlier, [0, 5, 1]) == [1, 0, 5, 2]


def test_a_turned_and_mirrored_map_is_turned_back():
    earlier = np.random.default_rng(0).normal(size=(50, 2))
    turned = earlier @ np.array([[0.6, 0.8], [0.8, -0.6]])
    np.testing.assert_allclose(turned @ match_orientation(turned + 9, earlier), earlier, atol=1e-9)


def test_text_stays_text_in_a_spreadsheet():
    table = pd.DataFrame({"=a": pd.Categorical(["=1+1", "B"]), "n": [-1.5, 2]}, index=["@x", "y"])
    rows = list(csv.reader(io.StringIO(to_csv(table).decode())))
    assert rows == [["", "'=a", "n"], ["'@x", "'=1+1", "-1.5"], ["y", "B", "2.0"]]


def test_figures_export_as_true_vectors_with_text_as_text():
    points = np.random.default_rng(0).normal(size=(10, 2))
    odd = KNOWN.cat.rename_categories({"a": "<b>$\\x$</b>", "b": "_hidden"})
    losses = pd.DataFrame(
        {"stage": ["one"] * 2 + ["two"] * 2, "kl": 1.0, "graph": [None, None, 2, 1]}
    )
    by_label = maps.by_label(points, odd)
    assert "<b>" not in by_label.to_json() and "\\u003cb" not in by_label.to_json()
    assert "_hidden (3)" in render(by_label, "svg").decode()
    figures = [
        by_label,
        maps.by_number(points, pd.Series(range(10), name="depth")),
        confusion_matrix(metrics.confusion(odd, FOUND), "Cluster"),
        loss_curves(losses),
    ]
    for figure in figures:
        assert render(figure, "png").startswith(b"\x89PNG")
        assert render(figure, "pdf").startswith(b"%PDF")
        assert b"<image" not in render(figure, "svg")


def test_the_palette_has_40_colours():
    assert len(set(PALETTE)) == 40


def test_time_left_follows_the_pace_and_skips_cached_stages(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    clock = Clock()
    clock.plan({"cached": 700, "first": 200, "second": 100})
    clock.stage("first")
    now[0] = 200
    clock.advance(0.5)
    assert clock.read() == pytest.approx((0.8, 400), rel=0.01)


def test_a_label_without_a_cluster_of_its_own_scores_an_f1_of_zero():
    merged = pd.Series(list("0000111111"), dtype="category")  # b and c are one cluster
    assert metrics.agreement(KNOWN, merged)["F1"] == pytest.approx((1 + 2 * 3 / (3 + 5) + 0) / 3)
