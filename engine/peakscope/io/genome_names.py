"""What a genome file's name says about it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from peakscope.genome.builds import builds_named
from peakscope.io.text import plain_name
from peakscope.io.tracks import BIGWIG_SUFFIXES

Kind = Literal["sequence", "genes", "chain", "histone"]

_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "sequence": (".fa", ".fasta", ".fna", ".2bit"),
    "genes": (
        *(".gtf", ".gff", ".gff3", ".bed12", "genes.bed", ".genepred"),
        *("refgene.txt", "refflat.txt", "refseq.txt", "refseqcurated.txt"),
    ),
    "chain": (".chain",),
    "histone": (".bed", ".narrowpeak", ".broadpeak", ".gappedpeak", *BIGWIG_SUFFIXES),
}
_MARK = re.compile(
    r"(?<![a-z0-9])(?:h([34]|2[ab])k0?(\d+)(me[123]|ac|ub)|h2a[.f]?z)(?![a-z0-9])", re.IGNORECASE
)
_FILLER = re.compile(r"(narrow|broad|gapped)?peaks?|bed|bw|bigwig|b?gz|chip|seq|rep\d+", re.I)


@dataclass(frozen=True)
class Guess:
    """Empty where the name does not say."""

    kind: Kind
    build: str = ""
    to_build: str = ""
    mark: str = ""
    tissue: str = ""


def kind_of(path: Path) -> Kind | None:
    name = plain_name(path)
    return next((kind for kind, endings in _ENDINGS.items() if name.endswith(endings)), None)


def guess(path: Path) -> Guess:
    """From `hg19.GM12878.H3K27ac.broadPeak.gz`, `hg19ToHg38.over.chain.gz` and the like."""
    kind = kind_of(path) or "histone"
    first, second, *_ = *builds_named(path.name), "", ""
    if kind == "chain":
        return Guess(kind, first, second)
    build = second or first  # a file that names two was lifted to the second
    if kind != "histone":
        return Guess(kind, build)
    match = _MARK.search(path.name)
    mark = ""
    if match:
        mark = f"H{match[1].upper()}K{match[2]}{match[3].lower()}" if match[1] else "H2AFZ"
    parts = (part.strip("_- ") for part in _MARK.sub(".", path.name).split("."))
    words = (word for part in parts if not re.match(r"chr[\dXY]", part) for word in part.split("_"))
    tissue = " ".join(w for w in words if w and not builds_named(w) and not _FILLER.fullmatch(w))
    return Guess(kind, build, mark=mark, tissue=tissue)
