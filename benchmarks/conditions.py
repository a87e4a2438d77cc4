"""Conditions and batches: `python -m benchmarks.conditions [tests|correction|study [CELLS]]`.

Of the study, only the full size, 30,000 cells, is published.
"""

import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

import peakscope
from benchmarks.common import load, publish, timed
from benchmarks.samples import NEW, Experiment, real_profiles
from peakscope.analysis.batches import mixing
from peakscope.analysis.cell_columns import split_columns
from peakscope.analysis.conditions import FOLD, Changes, peak_changes
from peakscope.analysis.design import Design
from peakscope.analysis.groups import Groups, profile
from peakscope.analysis.markers import FDR, find_markers
from peakscope.io.columns import Columns, write_columns
from peakscope.io.counts import Counts
from peakscope.workspace.exploring import peak_columns
from peakscope.workspace.jobs import Job, Request
from peakscope.workspace.projects import Project
from peakscope.workspace.runs import runs_of
from peakscope.workspace.samples import save_sheet
from peakscope.workspace.tasks import run_job

CELLS, PEAKS, READS = 30_000, 200_000, 8_600  # which gives over 8,000 entries a cell
_ACTED_ON = "x"  # ends the barcodes of the type that the treatment acts on
SEEDS = (0, 1, 2)


def design_of(cells: pd.DataFrame) -> Design:
    return Design.of(split_columns(cells)[0], "sample", "condition", "control", "treated")


def by_sample(data: AnnData, *, paired: bool = False) -> Changes:
    design = replace(design_of(data.obs), paired=paired)
    return peak_changes((design.cells.members() @ data.X).toarray(), design)


def hits_by_cell(data: AnnData) -> int:
    """Of the marker test, with the conditions as its groups."""
    groups = Groups.of(data.obs["condition"].astype("category"))
    with tempfile.TemporaryDirectory() as folder:
        write_columns(Counts.from_matrix(data.X), Path(folder, "columns"))
        found = find_markers(Columns.load(Path(folder, "columns")), groups)
    return int((found.table("treated")["FDR"] < FDR).sum())


def judged(found: Changes, change: np.ndarray) -> dict[str, float]:
    """A hit in the wrong direction is false."""
    right = int((np.sign(found.hits[FOLD]) == change[found.hits.index]).sum())
    return {
        "hits": len(found.hits),
        "false share": 1 - right / len(found.hits) if len(found.hits) else 0.0,
        "found share": right / max(int(np.count_nonzero(change[found.table.index])), 1),
    }


def best_f1(is_member: np.ndarray, labels: pd.Series) -> float:
    """Of the cluster that matches these cells best."""
    inside = pd.Series(is_member).groupby(labels.to_numpy())
    return float((2 * inside.sum() / (inside.size() + is_member.sum())).max())


def tests() -> pd.DataFrame:
    base = Experiment(real_profiles().iloc[::4, :1], cells=200, reads=3_000)
    cases = {
        "2 against 2": (base, False),
        "3 against 3": (replace(base, replicates=3), False),
        "3 donors, unpaired": (replace(base, replicates=3, donors=0.4), False),
        "3 donors, paired": (replace(base, replicates=3, donors=0.4), True),
    }
    rows = {}
    for name, (case, paired) in cases.items():
        each = []
        for seed in SEEDS:
            noise, planted = (
                replace(case, seed=seed).joined(),
                replace(case, seed=seed, changed=0.05),
            )
            false = {
                "noise: hits by sample": len(by_sample(noise, paired=paired).hits),
                "noise: hits by cell": hits_by_cell(noise),
            }
            each.append(false | judged(by_sample(planted.joined(), paired=paired), planted.change))
        rows[name] = {
            key: f"{mean:.3f}" if "share" in str(key) else f"{mean:,.1f}".removesuffix(".0")
            for key, mean in pd.DataFrame(each).mean().items()
        }
    return pd.DataFrame(rows).T


def corrected(data: AnnData, cells: pd.DataFrame, batch: bool, seed: int) -> dict[str, float]:
    """`cells` has `batch` and `cell_type`; the model sees the first alone."""
    seen, types = AnnData(data.X, cells[["batch"]], data.var), cells["cell_type"]
    chosen = "batch" if batch else None
    peakscope.cluster(seen, umap=False, clusters=types.nunique(), seed=seed, batch=chosen)
    is_new = (types == NEW).to_numpy()
    return {
        "mixing": mixing(seen.obsm["X_scagde"], cells["batch"], types),
        "ARI": adjusted_rand_score(types, seen.obs["cluster"]),
    } | ({"F1": best_f1(is_new, seen.obs["cluster"])} if is_new.any() else {})


def with_states(experiment: Experiment) -> tuple[AnnData, pd.DataFrame]:
    data = experiment.joined()
    return data, data.obs.assign(batch=data.obs["sample"], cell_type=data.obs["state"])


def correction() -> pd.DataFrame:
    base = Experiment(real_profiles().iloc[::7], cells=400, reads=1_500, noise=0.3, changed=0.15)
    sets = {f"`{name}`": load(name) for name in ("marrow", "blood_two_donors")} | {
        "simulated, half of a type responds": with_states(replace(base, responding=0.5)),
        "simulated, all of it responds": with_states(base),
    }
    rows = {}
    for name, (data, cells) in sets.items():
        before, after = (
            pd.DataFrame([corrected(data, cells, batch, seed) for seed in SEEDS]).mean()
            for batch in (False, True)
        )
        rows[name] = {key: f"{before[key]:.3f} to {after[key]:.3f}" for key in before.index}
    return pd.DataFrame(rows).T.fillna("")


def large(cells: int) -> Experiment:
    """`forebrain`'s peaks, and then its first ones again, at made-up places."""
    profiles = real_profiles().iloc[np.arange(PEAKS) % len(real_profiles())]
    names = [
        f"chr{1 + n // 20_000}:{n % 20_000 * 2_000}-{n % 20_000 * 2_000 + 500}"
        for n in range(PEAKS)
    ]
    return Experiment(profiles.set_axis(names), cells=cells // 4, reads=READS, changed=0.01)


def analyse(folder: Path) -> None:
    """What the dashboard does with the folders: import, sheet, corrected run with maps, test."""
    os.environ["PEAKSCOPE_PROJECTS"] = str(folder / "projects")
    project, times = Project.create(), [time.perf_counter()]
    run_job(
        job := Job.create(project, Request(task="import", path=str(folder / "in"), name="four"))
    )
    dataset = project.dataset(job.id)
    samples = dataset.cells()["sample"].cat.categories
    save_sheet(dataset, "sample", pd.DataFrame({"condition": samples.str[:-1]}, samples))
    times.append(time.perf_counter())
    run_job(
        Job.create(project, Request(task="cluster", dataset=job.id, settings={"batch": "sample"}))
    )
    labels = runs_of(dataset)[-1].array("labels")
    times.append(time.perf_counter())
    # As a biologist would, by naming the clusters.
    treated = np.bincount(labels[dataset.cells()["barcode"].str.endswith(_ACTED_ON)]).argmax()
    columns, design = peak_columns(dataset), design_of(dataset.cells()).within(labels == treated)
    found = peak_changes(profile(columns, design.cells).counts, design)
    times.append(time.perf_counter())
    steps = (
        "import",
        "corrected clusters and both maps",
        "test one cluster",
    )
    row = {step: f"{seconds:.0f} s" for step, seconds in zip(steps, np.diff(times), strict=True)}
    scores = judged(found, np.load(folder / "change.npy"))
    row["entries a cell"] = f"{dataset.matrix.entries / len(labels):,.0f}"
    row["hits"] = f"{scores['hits']:,}, of which {scores['false share']:.1%} are false"
    row["processor time"] = f"{time.process_time():.0f} s"
    (folder / "row.json").write_text(json.dumps(row))


def study(cells: int) -> pd.DataFrame:
    experiment = large(cells)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "change.npy", experiment.change)
        for data in experiment.samples():
            (place := folder / "in" / data.obs["sample"].iloc[0]).mkdir(parents=True)
            scipy.io.mmwrite(place / "matrix.mtx", data.X.T)
            marks = np.where(data.obs["cell_type"] == experiment.profiles.columns[0], _ACTED_ON, "")
            (place / "barcodes.tsv").write_text("\n".join(data.obs_names + marks))
            (place / "peaks.bed").write_text(
                "\n".join(data.var_names.str.replace("[:-]", "\t", regex=True))
            )
        seconds, memory = timed([sys.executable, "-m", "benchmarks.conditions", "analyse", name])
        row = json.loads((folder / "row.json").read_text())
    row["**whole process**"] = f"**{seconds:.0f} s, {memory:.1f} GB**"
    return pd.Series(row, name=f"{cells:,} cells").to_frame()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["analyse", folder]:
            analyse(Path(folder))
        case ["study", cells]:
            print(study(int(cells)).to_string())
        case parts:
            tables = {"tests": tests, "correction": correction, "study": lambda: study(CELLS)}
            for part in parts or tables:
                publish(f"conditions_{part}", tables[part](), "validation")
