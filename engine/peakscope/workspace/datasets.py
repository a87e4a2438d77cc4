"""Data sets: copied into a project once. Counts never change; cell columns can be added."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from peakscope.genome.builds import canonical_build, check_on_build, detect_build
from peakscope.io import h5ad
from peakscope.io.columns import Columns, write_columns
from peakscope.io.files import atomic_path, remove_folder
from peakscope.io.formats import open_matrix, open_source
from peakscope.io.source import Source
from peakscope.prepare.measures import COUNTS, OPEN_PEAKS
from peakscope.progress import SILENT, Progress
from peakscope.workspace.records import Record

INDEX = "Indexing the counts"


class Matrix(Record):
    digest: str
    peaks: int
    entries: int


class DatasetRecord(Record):
    name: str
    cells: int
    genome: str
    simulated: bool
    report: list[str]
    matrix: Matrix


class BuildRecord(Record):
    """The user's correction of the build found at import."""

    build: str


class NotesRecord(Record):
    """The report on each thing added after the import, oldest first."""

    notes: dict[str, list[str]]


@dataclass(frozen=True)
class Dataset:
    folder: Path
    revision: tuple[tuple[str, int], ...] = field(init=False)
    """Of the added tables and RNA, so that a cache keyed on the data set notices a change."""

    def __post_init__(self) -> None:
        files = [*sorted(self.folder.glob("tables/[!.]*.parquet")), *self.folder.glob("rna.h5ad")]
        object.__setattr__(self, "revision", tuple((f.name, f.stat().st_mtime_ns) for f in files))

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def record(self) -> DatasetRecord:
        return DatasetRecord.load(self.folder / "dataset.json")

    @property
    def matrix(self) -> Matrix:
        return self.record.matrix

    @property
    def build(self) -> str:
        """A known build, another genome's name, or "unknown"."""
        try:
            return BuildRecord.load(self.folder / "build.json").build
        except FileNotFoundError:
            return canonical_build(self.record.genome)

    def set_build(self, name: str) -> None:
        """Raises InputError if the peaks cannot be on that build."""
        build = canonical_build(name)
        check_on_build(self.peaks(), build, "These peaks")
        BuildRecord(build=build).save(self.folder / "build.json")

    @contextmanager
    def open(self) -> Iterator[Source]:
        with open_source(self.folder / "counts.h5ad") as source, ExitStack() as stack:
            rna = stack.enter_context(open_matrix(self.rna_path)) if self.rna_path else None
            obs = self._with_tables(source.obs)
            yield replace(source, obs=obs, rna=rna, fragments=self.fragments)

    @property
    def fragments(self) -> Path | None:
        """The folder of its fragment store."""
        return self._existing("fragments")

    @property
    def rna_path(self) -> Path | None:
        """An .h5ad file of measured RNA: the same cells by gene symbols, as row-ordered counts."""
        return self._existing("rna.h5ad")

    def save_rna(self, source: Source) -> None:
        """Add or replace the RNA, which has a row for each cell, in order."""
        h5ad.write(Source(source.counts, source.obs[[]], source.var), self.folder / "rna.h5ad")

    def embeddings(self) -> dict[str, np.ndarray]:
        """The first two columns of each embedding that came with the data."""
        return h5ad.read_embeddings(self.folder / "counts.h5ad")

    def barcode_totals(self) -> pd.DataFrame | None:
        """If cells were called at import, `library`, `total` and `is_cell` for every barcode."""
        file = self._existing("barcodes.parquet")
        return pd.read_parquet(file) if file else None

    def report(self) -> list[str]:
        """On what was added since the import, newest first, and then on the import."""
        added = reversed(self._notes().values())
        return [*(line for lines in added for line in lines), *self.record.report]

    def add_notes(self, about: str, lines: list[str]) -> None:
        NotesRecord(notes=self._notes() | {about: lines}).save(self.folder / "notes.json")

    def _notes(self) -> dict[str, list[str]]:
        file = self._existing("notes.json")
        return NotesRecord.load(file).notes if file else {}

    def _existing(self, name: str) -> Path | None:
        return self.folder / name if (self.folder / name).exists() else None

    def cells(self) -> pd.DataFrame:
        """The cell table that came with the data, and the columns added since, by cell id."""
        return self._with_tables(h5ad.read_table(self.folder / "counts.h5ad", "obs"))

    def save_columns(self, name: str, table: pd.DataFrame) -> None:
        """Add or replace the table `name`, which has a row for each cell, in order."""
        with atomic_path(self.folder / "tables" / f"{name}.parquet") as partial:
            table.to_parquet(partial, index=False)

    def _with_tables(self, cells: pd.DataFrame) -> pd.DataFrame:
        """A column hides one of the same name in the import, or in a table that sorts earlier."""
        cells = cells.copy()
        for file in sorted(self.folder.glob("tables/[!.]*.parquet")):
            for name, column in pd.read_parquet(file).items():
                cells[name] = column.array
        return cells

    def peaks(self) -> pd.DataFrame:
        return h5ad.read_table(self.folder / "counts.h5ad", "var")

    def depth(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "depth.parquet")

    def create(
        self,
        source: Source,
        name: str,
        progress: Progress = SILENT,
        extras: Callable[[Path], None] | None = None,
    ) -> None:
        """Copy `source` in, whole or not at all; its fragments are moved. `extras` adds files."""
        with atomic_path(self.folder) as folder:
            h5ad.write(replace(source, rna=None), folder / "counts.h5ad", progress)
            if source.rna:
                Dataset(folder).save_rna(replace(source.rna, obs=source.obs))
            if source.barcode_totals is not None:
                source.barcode_totals.to_parquet(folder / "barcodes.parquet", index=False)
            with open_source(folder / "counts.h5ad") as copy:
                progress.plan({INDEX: 0.1 + copy.counts.offsets[-1] * 2e-8})
                progress.stage(INDEX)
                write_columns(copy.counts, folder / "derived" / "peaks", progress)
                digest = copy.counts.digest()
            columns = Columns.load(folder / "derived" / "peaks")
            depth = pd.DataFrame({COUNTS: columns.totals, OPEN_PEAKS: columns.n_open})
            depth.to_parquet(folder / "depth.parquet")
            cells, peaks = source.counts.shape
            DatasetRecord(
                name=name,
                cells=cells,
                genome=detect_build(source.var, source.uns.get("genome")),
                simulated="peakscope_simulated" in source.uns,
                report=list(source.report),
                matrix=Matrix(digest=digest, peaks=peaks, entries=columns.n_open.sum()),
            ).save(folder / "dataset.json")
            if source.fragments:
                shutil.move(source.fragments, folder / "fragments")
            if extras:
                extras(folder)


@dataclass(frozen=True)
class Entry:
    """Something that a data set holds in `KIND/ID/`."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def dataset(self) -> Dataset:
        return Dataset(self.folder.parents[1])

    def delete(self) -> None:
        remove_folder(self.folder)
