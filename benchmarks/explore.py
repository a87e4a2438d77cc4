"""How well imputation recovers hidden counts: `python -m benchmarks.explore`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import peakscope
from benchmarks.common import SETS, load, publish
from peakscope.analysis.imputation import Decoder
from peakscope.io.columns import Columns, write_columns
from peakscope.io.counts import Counts

HIDDEN = 0.15


def hidden_recovery(name: str) -> dict[str, float]:
    """Among the entries that the model saw as closed, how well the hidden ones stand out."""
    (data, _), rng = load(name), np.random.default_rng(0)
    peaks = np.sort(rng.permutation(data.n_vars)[: 2_000_000 // data.n_obs])
    was_open = data.X[:, peaks].toarray() > 0
    data.X.data[rng.random(data.X.nnz) < HIDDEN] = 0
    data.X.eliminate_zeros()
    is_closed = data.X[:, peaks].toarray() == 0
    embedding = peakscope.cluster(data, umap=False).obsm["X_scagde"]
    with tempfile.TemporaryDirectory() as folder:
        write_columns(Counts.from_matrix(data.X), Path(folder, "columns"))
        columns = Columns.load(Path(folder, "columns"))
        decoder = Decoder(columns, np.arange(data.n_obs), embedding)
        chances = decoder.chances(decoder.fit(peaks)).astype(float)
    ours = expit(logit(chances) + decoder.offset[:, None])[is_closed]
    plain = np.outer(columns.n_open + 0.5, columns.sizes[peaks] + 0.5)[is_closed]
    hidden = was_open[is_closed]
    gain = np.log(ours / ours.sum() / (plain / plain.sum()))[hidden].mean()
    return {
        "AUROC, imputed": roc_auc_score(hidden, ours),
        "AUROC, mean x depth": roc_auc_score(hidden, plain),
        "log-likelihood gained for each hidden count": gain,
    }


if __name__ == "__main__":
    publish(
        "imputation", pd.DataFrame({name: hidden_recovery(name) for name in SETS}), "validation"
    )
