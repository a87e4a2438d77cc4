"""What a genome view shows, as tables. The page and the publication figure both draw from it."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from peakscope.analysis.groups import Groups, profile
from peakscope.genome.window import Window
from peakscope.io.columns import Columns

BINS = 500
MOST_ARCS = 150
PER_PEAK = "counts in each peak, per million counts"
PER_BASE = "insertions per kb, per million insertions"


@dataclass(frozen=True)
class Signal:
    name: str
    steps: pd.DataFrame  # start, end, value
    top: float  # of its scale
    color: int = -1


@dataclass(frozen=True)
class Blocks:
    name: str
    loci: pd.DataFrame  # start and end; perhaps a `score` from 0 to 1, which colours them


@dataclass(frozen=True)
class Arcs:
    name: str
    links: pd.DataFrame  # the two ends as start and end, and a `score` from 0 to 1


@dataclass(frozen=True)
class Contacts:
    name: str
    start: int  # of the first bin
    step: int
    matrix: np.ndarray  # bins by bins; only the upper triangle counts

    @property
    def top(self) -> float:
        """Of its scale, which the diagonal would wash out."""
        above = np.triu(self.matrix, 1)
        return float(np.quantile(above[above > 0], 0.98)) if above.any() else 1.0


Track = Signal | Blocks | Arcs | Contacts


@dataclass(frozen=True)
class View:
    window: Window
    groups: list[Signal]
    unit: str  # of the groups' tracks
    peaks: Blocks
    genes: pd.DataFrame | None = None  # one transcript of each
    others: list[Track] = field(default_factory=list)
    highlights: list[Window] = field(default_factory=list)

    def numbers(self) -> pd.DataFrame:
        """The groups' tracks, as one table."""
        values = pd.DataFrame({track.name: track.steps["value"] for track in self.groups})
        table = pd.concat([self.groups[0].steps[["start", "end"]], values], axis=1)
        return table.set_axis(pd.Index([self.window.chrom] * len(table), name="chrom"))


def per_peak(window: Window, peaks: pd.DataFrame, columns: Columns, groups: Groups) -> list[Signal]:
    """A peak that the window cuts keeps its whole count."""
    rates = profile(columns.only(window.rows(peaks)), groups).per_million
    return _on_one_scale(window.clip(peaks)[["start", "end"]], rates, groups)


def per_base(
    window: Window, positions: np.ndarray, cells: np.ndarray, totals: np.ndarray, groups: Groups
) -> list[Signal]:
    """From the window's insertions, their cells, and each cell's insertions in all."""
    bins = bins_of(window)
    which, codes = np.searchsorted(bins["start"], positions, "right") - 1, groups.codes[cells]
    shape = len(groups.names) + 1, len(bins)
    counts = np.bincount((codes + 1) * len(bins) + which, minlength=np.prod(shape)).reshape(shape)
    kilobases = (bins["end"] - bins["start"]).to_numpy() / 1e3
    millions = groups.sums(totals).clip(min=1)[:, None] / 1e6
    return _on_one_scale(bins, counts[1:] / kilobases / millions, groups)


def bins_of(window: Window) -> pd.DataFrame:
    n = max(1, min(BINS, window.width // 20))
    edges = window.start + np.arange(n + 1) * window.width // n
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:]})


def genes_in(window: Window, transcripts: pd.DataFrame) -> pd.DataFrame:
    """Of each gene there, the longest transcript."""
    here = transcripts.iloc[window.rows(transcripts)]
    longest = here.iloc[np.argsort(here["start"] - here["end"], kind="stable")]
    return longest.drop_duplicates("name").sort_values("start")


def arcs_in(name: str, window: Window, links: pd.DataFrame) -> Arcs:
    """The strongest links that have both ends in the window."""
    here = links.iloc[window.rows(links)]
    here = here[(here["start"] >= window.start) & (here["end"] <= window.end)]
    return Arcs(name, here.nlargest(MOST_ARCS, "score")[["start", "end", "score"]])


def _on_one_scale(places: pd.DataFrame, values: np.ndarray, groups: Groups) -> list[Signal]:
    top = float(values.max(initial=0)) or 1.0
    return [
        Signal(name, places.assign(value=row), top, color)
        for name, row, color in zip(groups.names, values, groups.colors, strict=True)
    ]
