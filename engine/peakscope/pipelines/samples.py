"""What annotation reads: references, a query, and genome files."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from peakscope.analysis.cell_columns import MAX_LABELS, donor_column
from peakscope.errors import InputError
from peakscope.genome.builds import UNKNOWN, check_on_build, detect_build
from peakscope.genome.intervals import combine, covered_share
from peakscope.genome.liftover import lift
from peakscope.genome.loci import COLUMNS
from peakscope.io.chain import read_chain
from peakscope.io.counts import Counts
from peakscope.io.source import Source
from peakscope.io.text import require_file
from peakscope.io.tracks import read_track
from peakscope.prepare.align import PeakSet


@dataclass(frozen=True)
class GenomeFile:
    """`chain` lifts it to the first reference's build."""

    path: Path
    chain: Path | None = None


@dataclass(frozen=True)
class Sample:
    """Counts and peaks only: a query's cell table never gets this far."""

    name: str
    counts: Counts
    peaks: pd.DataFrame
    build: str
    chain: Path | None = None

    def peak_set(self) -> PeakSet:
        return PeakSet(
            self.name, self.peaks, self.build, read_chain(self.chain) if self.chain else None
        )


@dataclass(frozen=True)
class Reference:
    sample: Sample
    labels: pd.Series  # text, or missing
    donors: np.ndarray

    @classmethod
    def of(
        cls, sample: Sample, cells: pd.DataFrame, column: str, names: Mapping[str, str]
    ) -> "Reference":
        """`names` renames types; a type renamed to nothing counts as unlabelled."""
        if column not in cells:
            columns = ", ".join(map(str, cells.columns[:12])) or "none"
            raise InputError(
                f"{sample.name} has no cell column {column}; its columns are: {columns}."
            )
        labels = type_names(cells[column]).map(lambda name: names.get(name, name).strip(), "ignore")
        donor = donor_column(cells.columns.drop(column))
        donors = (
            np.zeros(len(cells), dtype=int) if donor is None else pd.factorize(cells[donor])[0] + 1
        )
        return cls(sample, labels.where(labels != ""), donors)


@dataclass(frozen=True)
class Study:
    references: Sequence[Reference]
    query: Sample
    sequence: Path | None = None
    marks: Mapping[str, Sequence[GenomeFile]] = field(default_factory=dict)

    @property
    def samples(self) -> list[Sample]:
        """In the order of the joint cells."""
        return [*(reference.sample for reference in self.references), self.query]

    @property
    def sizes(self) -> list[int]:
        return [sample.counts.shape[0] for sample in self.samples]

    def digest(self) -> str:
        """Of the samples' counts and peaks, for the stage cache."""
        parts = [(s.counts.digest(), s.peaks.filter(COLUMNS).to_csv()) for s in self.samples]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def labels(self) -> tuple[list[str], np.ndarray]:
        """The types' names, and each joint cell's type, or -1."""
        codes, types = pd.factorize(pd.concat([r.labels for r in self.references]), sort=True)
        if not 2 <= len(types) <= MAX_LABELS or len(types) > (codes >= 0).sum() / 2:
            raise InputError(
                f"The reference has {len(types):,} different labels, but annotation needs 2 to "
                f"{MAX_LABELS} cell types with several cells each."
            )
        return list(types), np.append(codes, np.full(self.sizes[-1], -1))

    def donors(self) -> np.ndarray:
        """A number for each joint cell, which differs between references too."""
        n = len(self.references)
        numbers = [r.donors * n + place for place, r in enumerate(self.references)]
        return np.concatenate([*numbers, np.full(self.sizes[-1], -1)])

    def tracks(self, merge: str) -> dict[str, pd.DataFrame]:
        """One track for each mark, on the first reference's build."""
        return {
            mark: combine(
                [self._track(file) for file in files],
                "union" if merge == "union" else "intersection",
            )
            for mark, files in sorted(self.marks.items())
            if merge != "omit" or len(files) == 1
        }

    def _track(self, file: GenomeFile) -> pd.DataFrame:
        first, track = self.samples[0], read_track(file.path)
        if file.chain:
            track = lift(track, read_chain(file.chain)).dropna()
        check_on_build(track, first.build, f"The intervals of {file.path.name}")
        if "chrom" not in first.peaks or not covered_share(first.peaks, track).any():
            raise InputError(
                f"{file.path.name} overlaps none of the peaks of {first.name}; "
                "the peaks may lack coordinates, or be on another genome."
            )
        return track


def type_names(column: pd.Series) -> pd.Series:
    """Labels as text, with 3.0 as "3"; missing ones stay missing."""
    column = column.astype(object).convert_dtypes()
    return column.astype(str).astype(object).where(column.notna())


def identity(path: Path | None) -> str | None:
    """Stands for a genome file's content in a stage's key."""
    if path is None:
        return None
    require_file(path)
    return f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns}"


def study_of(
    references: Mapping[str, Source],
    query: tuple[str, Source],
    label_keys: Sequence[str],
    genome: Path | None,
    histone: Mapping[str, Sequence[Path]],
    chain: Path | None,
) -> Study:
    """From named sources and plain files. `chain` lifts whatever is on another build."""
    if not references or len(label_keys) not in (1, len(references)):
        raise InputError(
            "Give at least one reference, and one label key or one for each reference."
        )
    named = [*references.items(), query]
    builds = [detect_build(source.var, source.uns.get("genome")) for _, source in named]
    lifted = [build not in (builds[0], UNKNOWN) and builds[0] != UNKNOWN for build in builds]
    lifted[-1] |= not any(lifted) and UNKNOWN in (builds[0], builds[-1])
    samples = [
        Sample(name, source.counts, source.var, build, chain if lifts else None)
        for (name, source), build, lifts in zip(named, builds, lifted, strict=True)
    ]
    labelled = zip(samples, references.values(), cycle(label_keys), strict=False)
    return Study(
        [Reference.of(sample, source.obs, key, {}) for sample, source, key in labelled],
        samples[-1],
        genome,
        {mark: [GenomeFile(path) for path in paths] for mark, paths in histone.items()},
    )
