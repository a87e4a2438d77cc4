"""Genome files, set up once and shared by all projects. docs/genomes.md describes the store.

Each is copied in, and its id is a hash of its content and labels: so it never changes, and adding
it again does nothing.
"""

import hashlib
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field, ValidationError

from peakscope.errors import InputError
from peakscope.genome.builds import (
    BUILDS,
    UNKNOWN,
    build_of_sizes,
    canonical_build,
    check_on_build,
    detect_build,
)
from peakscope.io.chain import read_chain
from peakscope.io.files import PARTIAL, remove_folder
from peakscope.io.genes import read_genes, write_genes
from peakscope.io.genome_names import Kind
from peakscope.io.sequence import save_as_twobit
from peakscope.io.text import is_gzipped, require_file
from peakscope.io.tracks import read_track, write_track
from peakscope.io.twobit import TwoBit
from peakscope.progress import SILENT, Progress
from peakscope.workspace.projects import projects_folder
from peakscope.workspace.records import Record, new_id

_RECORD = "resource.json"
_FILES = {
    "sequence": "genome.2bit",
    "genes": "refFlat.txt",
    "chain": "over.chain",
    "histone": "peaks.bed",
}
_ID = re.compile(r"[0-9a-f]{16}")


class Resource(Record):
    id: str
    kind: Kind
    build: str
    name: str  # of the file that it came from
    file: str
    to_build: str = ""
    mark: str = ""
    tissue: str = ""
    url: str = ""  # if it was downloaded
    added: str = Field(default_factory=new_id)

    @property
    def path(self) -> Path:
        return store_folder() / self.id / self.file

    def remove(self) -> None:
        remove_folder(self.path.parent)


def store_folder() -> Path:
    return projects_folder() / ".genomes"


def resources(kind: Kind, build: str | None = None) -> list[Resource]:
    """Newest first; histone tracks by mark and tissue. A chain's build is the one it lifts from."""
    found = [r for folder in store_folder().glob("*") if (r := _load(folder.name))]
    found = [r for r in found if r.kind == kind and build in (None, r.build)]
    found.sort(key=lambda resource: resource.added, reverse=True)
    return sorted(found, key=lambda resource: (resource.mark, resource.tissue))


def find_resource(id: str) -> Resource:
    if resource := _load(id):
        return resource
    raise InputError("A genome file that this needs was removed; add it again on the Data page.")


def chain_between(source: str, target: str) -> Resource | None:
    return next((chain for chain in resources("chain", source) if chain.to_build == target), None)


def add_file(
    path: Path,
    kind: Kind,
    build: str,
    *,
    mark: str = "",
    tissue: str = "",
    to_build: str = "",
    url: str = "",
    progress: Progress = SILENT,
) -> Resource:
    """Read the file and copy it in. A build given as unknown is detected where it can be."""
    require_file(path)
    mark, tissue = (mark.strip(), tissue.strip()) if kind == "histone" else ("", "")
    if kind == "histone" and not mark:
        raise InputError(f"Say which histone mark {path.name} holds, such as H3K27ac.")
    file = _FILES[kind] + ".gz" * (kind == "chain" and is_gzipped(path))
    store_folder().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=PARTIAL, dir=store_folder()) as incoming:
        folder = Path(incoming, "resource")
        folder.mkdir()
        build, to_build = _copy(path, folder / file, kind, build, to_build, progress)
        with (folder / file).open("rb") as content:
            digest = hashlib.file_digest(content, "sha256")
        digest.update(repr((kind, build, to_build, mark, tissue)).encode())
        resource = Resource(
            id=digest.hexdigest()[:16], kind=kind, build=build, name=path.name, file=file,
            to_build=to_build, mark=mark, tissue=tissue, url=url,
        )  # fmt: skip
        resource.save(folder / _RECORD)
        if not _load(resource.id):
            resource.remove()  # what is left of one whose file was deleted
            folder.rename(resource.path.parent)
        elif url:
            resource.save(resource.path.with_name(_RECORD))
    return find_resource(resource.id)


def adopt(folder: Path) -> None:
    """Move in a resource from another computer's store, unless it is here already."""
    resource = Resource.load(folder / _RECORD)
    is_ours = (
        resource.file.removesuffix(".gz") == _FILES[resource.kind] and resource.id == folder.name
    )
    if is_ours and _ID.fullmatch(resource.id) and not _load(resource.id):
        resource.remove()  # what is left of one whose file was deleted
        store_folder().mkdir(exist_ok=True)
        folder.rename(resource.path.parent)


def add_simulated(folder: Path) -> None:
    """The demo's genome folder."""
    add_file(folder / "genome.fa", "sequence", "simulated")
    add_file(folder / "genes.bed", "genes", "simulated")
    for track in sorted(folder.glob("H3*.bed")):
        add_file(track, "histone", "simulated", mark=track.stem, tissue="Simulated blood")


def _load(id: str) -> Resource | None:
    if not _ID.fullmatch(id):
        return None
    try:
        resource = Resource.load(store_folder() / id / _RECORD)
    except (FileNotFoundError, ValidationError):
        return None
    return resource if resource.path.is_file() else None


def _copy(
    path: Path, copy: Path, kind: Kind, build: str, to_build: str, progress: Progress
) -> tuple[str, str]:
    """Gives the build and, for a chain, the build that it lifts to."""
    build = canonical_build(build)
    if kind == "sequence":
        save_as_twobit(path, copy, progress)
        return _agreed(build, TwoBit(copy).sizes, f"{path.name} is"), ""
    if kind == "chain":
        chain = read_chain(path)
        build = _agreed(build, chain.sizes, f"{path.name} lifts from")
        to_build = _agreed(canonical_build(to_build), chain.to_sizes, f"{path.name} lifts to")
        if UNKNOWN in (build, to_build) or build == to_build:
            raise InputError(f"Name the two builds that {path.name} lifts from and to.")
        shutil.copyfile(path, copy)
        return build, to_build
    if kind == "genes":
        loci = read_genes(path)
        write_genes(loci, copy)
    else:
        loci = read_track(path)
        write_track(loci, copy)
    check_on_build(loci, build, f"The {'genes' if kind == 'genes' else 'peaks'} in {path.name}")
    return detect_build(loci, build), ""


def _agreed(build: str, sizes: dict[str, int], subject: str) -> str:
    """`build`, if the contigs' lengths bear it out."""
    found = build_of_sizes(sizes)
    if build in (found, UNKNOWN):
        return found
    if found != UNKNOWN:
        raise InputError(f"{subject} {found}, not {build}, by the lengths of its chromosomes.")
    if build in BUILDS:
        raise InputError(f"{subject} another genome than {build}: the chromosomes do not match.")
    return build
