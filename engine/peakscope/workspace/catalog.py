"""What can be downloaded, and from where. Nothing here touches the network."""

import os
from dataclasses import dataclass
from typing import Final, Literal

from peakscope.io.genome_names import Kind
from peakscope.workspace.records import Record

Service = Literal["UCSC", "Ensembl", "ENCODE", "MSigDB", "PanglaoDB", "CellMarker", "GTEx"]
Content = Literal["motifs", "sets", "markers", "elements", "variants", "tissues", "reference"]
"""What a database holds."""

_ADDRESSES: dict[Service, str] = {
    "UCSC": "https://hgdownload.soe.ucsc.edu/goldenPath",
    "Ensembl": "https://ftp.ensembl.org/pub/assembly_mapping",
    "ENCODE": "https://www.encodeproject.org",
    "MSigDB": "https://data.broadinstitute.org/gsea-msigdb/msigdb/release",
    "PanglaoDB": "https://panglaodb.se/markers",
    "CellMarker": "http://bio-bigdata.hrbmu.edu.cn/CellMarker/CellMarker_download_files/file",
    "GTEx": "https://storage.googleapis.com/adult-gtex/bulk-gex",
}
ENSEMBL_NAMES = {"hg19": "GRCh37", "hg38": "GRCh38", "mm9": "NCBIM37", "mm10": "GRCm38"}
ENCODE_NAMES = {"hg19": "hg19", "hg38": "GRCh38", "mm9": "mm9", "mm10": "mm10", "mm39": "GRCm39"}
NEIGHBOURS = {
    "hg19": ["hg38"],
    "hg38": ["hg19"],
    "mm9": ["mm10"],
    "mm10": ["mm39", "mm9"],
    "mm39": ["mm10"],
}
"""The builds to and from which chains are on offer."""

MARKS = ["H3K4me1", "H3K4me3", "H3K27ac", "H3K27me3", "H3K36me3", "H3K9me3", "H3K9ac"]
_ORGANS = ["heart", "kidney", "liver", "lung", "spleen", "stomach", "thymus"]
_HUMAN = [
    *("peripheral blood mononuclear cell", "B cell", "CD14-positive monocyte"),
    *("natural killer cell", "GM12878", "K562", "HepG2", "heart left ventricle", *_ORGANS[1:]),
]
_MOUSE = ["forebrain", "midbrain", "hindbrain", "cerebellum", "bone marrow", *_ORGANS]


class Wanted(Record):
    """A genome file to set up, from a `path` or from a `service`."""

    kind: Kind
    build: str
    to_build: str = ""
    mark: str = ""
    tissue: str = ""
    path: str = ""
    service: Service | None = None


@dataclass(frozen=True)
class Example:
    name: str
    about: str
    file: str
    home: str
    checksum: str | None = None

    @property
    def url(self) -> str:
        mirror = os.environ.get("PEAKSCOPE_EXAMPLES_URL")
        return f"{mirror.rstrip('/')}/{self.file}" if mirror else self.home


EXAMPLES = {
    "forebrain": Example(
        "Mouse forebrain",
        "2,088 labelled cells (Preissl 2018), as used in the scAGDE paper",
        "Forebrain.h5ad",
        "https://github.com/Hgy1014/scAGDE/raw/5da06f5/data/Forebrain.h5ad",
    ),
    "pbmc": Example(
        "Human blood",
        "About 10,000 unlabelled PBMCs on hg19 (10x Genomics)",
        "atac_v1_pbmc_10k_filtered_peak_bc_matrix.h5",
        "https://cf.10xgenomics.com/samples/cell-atac/1.0.1/atac_v1_pbmc_10k/"
        "atac_v1_pbmc_10k_filtered_peak_bc_matrix.h5",
    ),
    "pbmc-labelled": Example(
        "Human blood, labelled",
        "A reference of about 10,000 PBMCs on hg38 (10x Multiome, from SnapATAC2)",
        "10x-Multiome-Pbmc10k-ATAC.h5ad",
        "https://data.mendeley.com/api/datasets/dr2z4jbcx3/draft/files/"
        "165dfb5c-c557-42a0-bd21-1276d4d7b23e?a=758c37e5-4832-4c91-af89-9a1a83a051b3",
        "sha256:24d030fb7f90453a0303b71a1e3e4e7551857d1e70072752d7fff9c918f77217",
    ),
}


@dataclass(frozen=True)
class Offer:
    """A database for the Regulation page."""

    content: Content
    version: str
    licence: str
    service: Service
    place: str

    @property
    def url(self) -> str:
        return f"{address(self.service)}/{self.place}"


_MSIGDB: Final = "2024.1 of MSigDB", "CC BY 4.0", "MSigDB"
_CELLMARKER: Final = "2.0", "the site's own terms; cite Hu 2023", "CellMarker"
OFFERS = {
    "GO processes, human": Offer("sets", *_MSIGDB, "2024.1.Hs/c5.go.bp.v2024.1.Hs.symbols.gmt"),
    "GO processes, mouse": Offer("sets", *_MSIGDB, "2024.1.Mm/m5.go.bp.v2024.1.Mm.symbols.gmt"),
    "PanglaoDB": Offer(
        "markers", "27 March 2020", "the site's own terms; cite Franzen 2019",
        "PanglaoDB", "PanglaoDB_markers_27_Mar_2020.tsv.gz",
    ),
    "CellMarker, human": Offer("markers", *_CELLMARKER, "Cell_marker_Human.xlsx"),
    "CellMarker, mouse": Offer("markers", *_CELLMARKER, "Cell_marker_Mouse.xlsx"),
    "GTEx human tissues": Offer(
        "tissues", "v8", "open access, on the GTEx Portal's terms",
        "GTEx", "v8/rna-seq/GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_median_tpm.gct.gz",
    ),
}  # fmt: skip


def address(service: Service) -> str:
    """`PEAKSCOPE_UCSC_URL` and so on name a mirror."""
    return (os.environ.get(f"PEAKSCOPE_{service.upper()}_URL") or _ADDRESSES[service]).rstrip("/")


def file_url(wanted: Wanted) -> str:
    """For UCSC and Ensembl, whose addresses follow from the builds."""
    build, to = wanted.build, wanted.to_build
    if wanted.service == "Ensembl":
        species = "homo_sapiens" if _is_human(build) else "mus_musculus"
        name = f"{ENSEMBL_NAMES[build]}_to_{ENSEMBL_NAMES[to]}.chain.gz"
        return f"{address('Ensembl')}/{species}/{name}"
    place = {
        "sequence": f"bigZips/{build}.2bit",
        "genes": "database/refGene.txt.gz",
        "chain": f"liftOver/{build}To{to.capitalize()}.over.chain.gz",
    }
    return f"{address('UCSC')}/{build}/{place[wanted.kind]}"


def chain_services(build: str, other: str) -> list[Service]:
    """Ensembl first, since UCSC's chains are for non-commercial use only."""
    return ["Ensembl", "UCSC"] if {build, other} <= ENSEMBL_NAMES.keys() else ["UCSC"]


def tissues(build: str) -> list[str]:
    """Some of ENCODE's names for biosamples."""
    return _HUMAN if _is_human(build) else _MOUSE


def _is_human(build: str) -> bool:
    return build.startswith("hg")
