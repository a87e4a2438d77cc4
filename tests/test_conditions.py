"""Conditions compared by sample, against planted changes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.conditions import by_sample, design_of, hits_by_cell, judged
from benchmarks.samples import Experiment, real_profiles
from peakscope.analysis.cell_columns import split_columns
from peakscope.analysis.conditions import FOLD, cell_counts, peak_changes, proportion_changes
from peakscope.analysis.design import are_samples, condition_columns, control_first
from peakscope.analysis.groups import Groups
from peakscope.errors import InputError
from peakscope.figures import conditions as figures
from peakscope.figures.export import render

pytestmark = pytest.mark.conditions

PROFILE = pd.DataFrame({"A": np.random.default_rng(0).lognormal(0, 0.8, 3_000)}).rename(index=str)
SMALL = Experiment(PROFILE, cells=60, reads=2_000, changed=0.05)


def cells_of(*samples, each=20):
    """A sample is its name, condition, donor and batch, as far as they are given."""
    table = pd.DataFrame([sample.split() for sample in samples])
    table.columns = ["sample", "condition", "donor", "batch"][: table.shape[1]]
    return table.loc[table.index.repeat(each)].reset_index(drop=True)


@pytest.fixture(scope="module")
def realistic(real):
    return Experiment(real_profiles().iloc[::7, :1], cells=200, reads=3_000)


def test_noise_between_samples_fools_a_test_of_cells_but_not_of_samples(realistic):
    data = realistic.joined()
    assert len(by_sample(data).hits) <= 2
    assert hits_by_cell(data) > 500


@pytest.mark.parametrize("replicates", [2, 3])
def test_planted_changes_are_found_with_the_fdr_under_control(realistic, replicates):
    planted = replace(realistic, changed=0.05, replicates=replicates)
    scores = judged(by_sample(planted.joined()), planted.change)
    assert scores["false share"] < 0.075
    assert scores["found share"] > 0.4


def test_fold_changes_are_the_planted_ones_whatever_the_depth_and_make_up():
    """A tenth of the peaks rise fourfold, which takes reads from all the others."""
    rng, raised = np.random.default_rng(0), np.arange(3_000) < 300
    rates = [
        PROFILE["A"] * depth * np.where(raised, fold, 1)
        for depth, fold in ((40, 1), (200, 1), (90, 4), (30, 4))
    ]
    design = design_of(cells_of("a control", "b control", "c treated", "d treated"))
    found = peak_changes(rng.poisson(rates), design)
    fold = found.table[FOLD].reindex(range(3_000))
    assert fold[raised].median() == pytest.approx(2, abs=0.08)
    assert fold[~raised].median() == pytest.approx(0, abs=0.08)
    assert raised[found.gained].sum() > 290
    assert len(found.lost) < 25
    first = found.components().iloc[:, 0]
    assert np.sign(first["a"]) == np.sign(first["b"]) != np.sign(first["c"]) == np.sign(first["d"])


def test_pairing_finds_what_differences_between_donors_hide():
    planted = replace(SMALL, replicates=3, donors=0.6)
    data = planted.joined()
    paired, unpaired = (judged(by_sample(data, paired=p), planted.change) for p in (True, False))
    assert paired["found share"] > 0.5 > 2 * unpaired["found share"]
    assert paired["false share"] < 0.12


def test_without_replicates_there_are_effect_sizes_and_no_p_values():
    planted = replace(SMALL, replicates=1, fold=4.0)
    found = by_sample(data := planted.joined())
    assert not {"p", "FDR"} & set(found.table)
    assert not len(found.gained)
    largest = found.table[FOLD].head(40)
    assert (np.sign(largest) == planted.change[largest.index]).mean() > 0.8
    counts = cell_counts(Groups.of(data.obs["state"].astype("category")), found.design)
    assert list(proportion_changes(counts, found.design)) == ["control", "treated", FOLD]


def test_a_donors_samples_of_one_condition_are_one_replicate():
    twice = design_of(cells_of("a control Ann", "b control Ann", "c treated Bo", "d treated Bo"))
    assert twice.table["cells"].to_dict() == {"Ann · control": 40, "Bo · treated": 40}
    assert not twice.has_replicates
    line = design_of(cells_of("a control K5", "b control K5", "c treated K5", "d treated K5"))
    assert line.sizes == (2, 2)
    assert line.pairs == 0


def test_samples_that_hold_both_conditions_are_divided_and_can_be_paired():
    design = design_of(cells_of("a control", "a treated", "b control", "b treated", "b other"))
    assert (design.sizes, design.pairs, design.cells.sizes.sum()) == ((2, 2), 2, 80)
    assert replace(design, paired=True).model()[1] == ["donor"]


def test_a_batch_is_allowed_for_unless_it_is_the_condition():
    crossed = design_of(
        cells_of("a control 1 x", "b control 2 y", "c treated 3 x", "d treated 4 y")
    )
    assert (crossed.model()[1], crossed.is_confounded) == (["batch"], False)
    same = design_of(cells_of("a control 1 x", "b control 2 x", "c treated 3 y", "d treated 4 y"))
    assert (same.model()[1], same.is_confounded) == ([], True)


def test_samples_with_few_cells_are_left_out_and_a_missing_side_is_explained():
    design = design_of(cells_of("a control", "b control", "c treated", "d treated"))
    assert list(design.within(np.arange(80) >= 15).table.index) == ["b", "c", "d"]
    with pytest.raises(InputError, match="No control sample has 10 cells"):
        peak_changes(np.ones((2, 100)), design.within(np.arange(80) >= 40))
    with pytest.raises(InputError, match="too few counts"):
        peak_changes(np.ones((4, 100)), design)


def test_proportions_are_tested_across_samples_and_not_cells():
    names = [f"{c}{n} {c}" for c in ("control", "treated") for n in range(3)]
    design, rng = design_of(cells_of(*names)), np.random.default_rng(0)

    def hits(fold):
        weights = [np.array([9, 6, 4, 3, 2, 1.0 * f]) for f in np.where(design.is_treated, fold, 1)]
        counts = [rng.multinomial(5_000, rng.dirichlet(12 * w)) for w in weights]
        return proportion_changes(pd.DataFrame(counts).T, design)["FDR"] < 0.05

    assert np.mean([hits(1).any() for _ in range(40)]) <= 0.1
    assert np.mean([hits(4)[5] for _ in range(10)]) >= 0.9


def test_groups_that_are_really_samples_are_recognised():
    cells = cells_of("a control", "b control", "c treated", "d treated").assign(
        kind=["B", "T"] * 40
    )
    labels = split_columns(cells)[0]
    samples = Groups.of(labels["sample"])
    assert are_samples(Groups.of(labels["condition"]), "treated", samples)
    assert are_samples(samples, "a", samples)
    assert not are_samples(Groups.of(labels["kind"]), "B", samples)
    assert condition_columns(labels, "sample") == ["condition"]
    assert control_first(pd.Index(["KO", "LPS 4h", "WT_day1"]))[0] == "WT_day1"


def test_every_figure_saves():
    found = by_sample(SMALL.joined())
    conditions, table = found.design.table["condition"], found.table
    for figure in (
        figures.sample_map(found.components(), conditions, 400),
        figures.proportions(pd.DataFrame(np.eye(4), list("abcd")), conditions, 400),
        figures.effects(table[FOLD], table[FOLD], pd.Series, 400),
        figures.changes_by_group(pd.DataFrame({"lost": [1, np.nan], "gained": [2, np.nan]}), 400),
    ):
        assert render(figure, "svg").startswith(b"<?xml")
