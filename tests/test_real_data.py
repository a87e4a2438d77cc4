import numpy as np
import pytest

from benchmarks import accuracy, annotation
from benchmarks.common import SETS
from peakscope import InputError


@pytest.mark.cluster
@pytest.mark.parametrize("seeds", [(0,), pytest.param(accuracy.SEEDS, marks=pytest.mark.slow)])
def test_mean_ari_beats_snapatac2_and_the_embeddings_that_training_starts_from(real, seeds):
    mean = accuracy.scores(peers=False, seeds=seeds)["mean"]
    assert mean[accuracy.DEFAULT] >= 0.64
    assert mean[accuracy.DEFAULT] > mean["start: spectral summary"]
    assert mean[accuracy.DEFAULT] > mean["start: first autoencoder"]


@pytest.mark.annotate
def test_mean_kappa(real):
    assert np.mean([annotation.kappa(*annotation.split(name)) for name in SETS]) >= 0.8


@pytest.mark.slow
@pytest.mark.annotate
def test_mean_kappa_needs_the_difformer_and_survives_other_peaks(real):
    table = annotation.six_splits()
    mean = table["mean"]
    assert mean["**kappa**"] >= 0.74
    assert mean["kappa without the DIFFormer"] < mean["**kappa**"]
    assert mean["kappa with the query's peaks disturbed"] >= mean["**kappa**"] - 0.05
    assert table.at["calibration error", "marrow"] < 0.06


@pytest.mark.annotate
def test_a_type_left_out_of_the_reference_is_flagged(real):
    table = annotation.left_out()
    assert table["flagged, of that type"].min() >= 0.7
    assert table["flagged, of the others"].max() <= 0.1


@pytest.mark.annotate
def test_a_query_on_another_build_is_caught_even_if_both_builds_are_unstated(real):
    reference, query = annotation.split("blood")
    query, _ = annotation.disturbed(query)
    for data in (reference, query):
        del data.uns["genome"]
    with pytest.raises(InputError, match=r"build|hg38"):
        annotation.kappa(reference, query)
