"""Readers of sequence, tracks, genes and chains."""

import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pybigtools
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peakscope.errors import InputError
from peakscope.io import fasta
from peakscope.io import twobit as twobit_module
from peakscope.io.chain import read_chain
from peakscope.io.genes import read_genes, write_genes
from peakscope.io.genome_names import Guess, guess
from peakscope.io.sequence import open_sequence
from peakscope.io.tracks import read_track
from tests.genome_files import refgene, shifting_chain, twobit, write_fasta

pytestmark = pytest.mark.annotate

DNA = st.text("ACGTacgtNnR", min_size=1, max_size=60)


def letters(path, chroms, starts, width):
    starts = pd.array(starts, dtype="Int64")
    windows = pd.DataFrame({"chrom": chroms, "start": starts, "end": starts + width})
    return ["".join("ACGTN"[code] for code in row) for row in open_sequence(path).codes(windows)]


@pytest.mark.parametrize(
    "form", ["fa", "fa+fai", "bgzip", "bgzip+fai", "gzip+fai", "<2bit", ">2bit"]
)
@given(one=DNA, mito=DNA, width=st.integers(1, 20), newline=st.sampled_from(["\n", "\r\n"]))
def test_every_window_of_every_sequence_format(tmp_path_factory, form, one, mito, width, newline):
    folder, contigs = tmp_path_factory.mktemp("dna"), {"1": one, "chrM": mito}
    if "2bit" in form:
        (path := folder / "g.2bit").write_bytes(twobit(contigs, form[0]))
    else:
        path = folder / ("g.fa.gz" if "gzip" in form else "g.fa")
        write_fasta(contigs, path, newline=newline, index="fai" in form)
        if form.startswith("gzip"):
            path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes())))
    before, starts = set(folder.iterdir()), range(65, -25, -1)
    with pytest.MonkeyPatch.context() as patch:  # so that these contigs span many chunks
        patch.setattr(fasta, "_CHUNK", 5)
        patch.setattr(twobit_module, "_CHUNK", 8)
        sequence = open_sequence(path)
    assert sequence.sizes == {"chr1": len(one), "chrM": len(mito)}
    assert isinstance(sequence._reader, fasta.IndexedFasta) == (form in ("fa+fai", "bgzip+fai"))
    for chrom, bases in (("chr1", one), ("MT", mito), ("chr9", "")):
        padded = "N" * 25 + bases.upper().replace("R", "N").ljust(90, "N")
        expected = [padded[25 + at :][:width] for at in starts]
        found = letters(path, [*[chrom] * len(starts), None], [*starts, None], width)
        assert found == [*expected, "N" * width]
    assert set(folder.iterdir()) == before


def test_an_index_that_is_out_of_date_is_ignored(tmp_path):
    write_fasta({"1": "AAAAAAAAAA", "2": "CCCC"}, tmp_path / "g.fa", index=True)
    path = write_fasta({"1": "GGG", "2": "ACGTACGTACG"}, tmp_path / "g.fa")
    assert letters(path, ["1", "2"], [0, 7], 4) == ["GGGN", "TACG"]


def test_real_sequence(real):
    path = real / "genome/hg19.partial.fa.gz"
    with gzip.open(path, "rt") as file:
        chr20 = "".join(file.read(2_000_000).split()[1:]).upper()
    starts = np.random.default_rng(0).integers(0, len(chr20) - 1344, 200)
    assert letters(path, "20", starts, 1344) == [chr20[at : at + 1344] for at in starts]


@pytest.mark.parametrize("name", ["a.bed", "a.narrowPeak.gz"])
def test_peak_files(tmp_path, name):
    content = (
        b"\xef\xbb\xbfbrowser position chr1\r\ntrack name=a\n# note\nchrom\tstart\tend\n"
        b"chr2\t5\t9\tPeak 1\t.\n\n1 1e+02 150\nchr1\t140\t200\t.\t0\t.\t1.5\n"
        b"chr1\t200\t210\nMT\t0\t1"
    )
    (tmp_path / name).write_bytes(gzip.compress(content) if "gz" in name else content)
    expected = [["chr1", 100, 210], ["chr2", 5, 9], ["chrM", 0, 1]]
    assert read_track(tmp_path / name).to_numpy().tolist() == expected


def test_a_bigwig_is_marked_where_it_stands_out(tmp_path):
    signal = [(0, 100, 1.0), (100, 110, 20.0), (110, 120, 9.0), (120, 900, 1.0), (900, 910, 3.0)]
    rows = [("1", *row) for row in signal]
    pybigtools.open(str(tmp_path / "a.bw"), "w").write({"1": 1000}, iter(rows))
    assert read_track(tmp_path / "a.bw").to_numpy().tolist() == [["chr1", 100, 120]]


def features(*rows):
    return "".join("1\t.\t{}\t{}\t{}\t.\t-\t.\t{}\n".format(*row) for row in rows)


GTF_TAGS = 'gene_id "g"; transcript_id "T1"; gene_name "ABC";'
GENES = {
    "a.gtf": features(
        ("gene", 1, 900, 'gene_id "g";'),
        ("exon", 301, 400, GTF_TAGS),
        ("CDS", 301, 350, GTF_TAGS),
        ("exon", 101, 200, GTF_TAGS),
        ("CDS", 154, 200, GTF_TAGS),
        ("stop_codon", 151, 153, GTF_TAGS),
    ),
    "a.gff3": "##gff-version 3\n"
    + features(
        ("exon", 301, 400, "Parent=T1"),
        ("gene", 1, 900, "ID=g;Name=A%42C"),
        ("mRNA", 101, 400, "ID=T1;Parent=g;Name=ABC-201"),
        ("exon", 101, 200, "ID=e1;Parent=T1"),
        ("CDS", 151, 200, "ID=c;Parent=T1"),
        ("CDS", 301, 350, "ID=c;Parent=T1"),
    )
    + "##FASTA\n>1\nACGT\n",
    "refGene.txt": "9\tT1\tchr1\t-\t100\t400\t150\t350\t2\t100,300,\t200,400,\t0\tABC\tc\tc\t0,\n",
    "a.bed": "chr1\t100\t400\tABC\t0\t-\t150\t350\t0\t2\t100,100,\t0,200,\n",
}


@pytest.mark.parametrize("name", GENES)
def test_one_transcript_in_every_gene_format(tmp_path, name):
    (tmp_path / name).write_text(GENES[name])
    genes = read_genes(tmp_path / name)
    assert genes.to_dict("records") == [
        {"name": "ABC", "transcript": "ABC" if "bed" in name else "T1", "chrom": "chr1"}
        | {"start": 100, "end": 400, "strand": "-", "tss": 399}
        | {"coding_start": 150, "coding_end": 350}
        | {"exon_starts": [100, 300], "exon_ends": [200, 400]}
    ]
    write_genes(genes, tmp_path / "copy.txt")
    pd.testing.assert_frame_equal(read_genes(tmp_path / "copy.txt"), genes)


def test_real_gtf_and_refgene_agree(real):
    ensembl, refseq = (
        read_genes(real / f"genome/genes/hg19.{name}.gz").query("name == 'JAK2'")
        for name in ("chr9_4-6M.gtf", "refGene.txt")
    )
    coding = [set(zip(g["coding_start"], g["coding_end"], strict=True)) for g in (ensembl, refseq)]
    assert coding[1] and coding[1] <= coding[0]


VALID = {
    "a.bed": (read_track, b"chr1\t1\t5\nchr1\t7\t9\n"),
    "a.bed.gz": (read_track, gzip.compress(b"chr1\t1\t5\nchr1\t7\t9\n", mtime=0)),
    "a.gtf": (read_genes, GENES["a.gtf"].encode()),
    "a.gff3": (read_genes, GENES["a.gff3"].encode()),
    "refGene.txt": (read_genes, refgene([5, 9])),
    "a.chain": (read_chain, shifting_chain("hg19", "hg38")),
    "a.fa": (open_sequence, b">1\nACGT\n>2\nNN\n"),
    "a.2bit": (open_sequence, twobit({"1": "ACGTNNac"})),
}


@pytest.mark.parametrize("name", VALID)
@given(where=st.floats(0, 1), junk=st.binary(max_size=4), lost=st.integers(0, 30))
def test_damage_gives_a_sentence_or_a_result(tmp_path_factory, name, where, junk, lost):
    read, content = VALID[name]
    at, path = int(where * len(content)), tmp_path_factory.mktemp("damaged") / name
    path.write_bytes(content[:at] + junk + content[at + lost :])
    with suppress(InputError):
        read(path)


@pytest.mark.parametrize(
    ("read", "name", "content", "sentence"),
    [
        (read_track, "a.bed", b"chr1\t1\t5\nchr1\t9\t7\n", "line 2"),
        (read_track, "a.bed", b"track name=a\n", "no peaks"),
        (read_track, "a.bed.gz", VALID["a.bed.gz"][1][:-9], "damaged"),
        (read_track, "a.bw", b"chr1\t1\t5\n", "damaged"),
        (read_genes, "a.bed", b"chr1\t1\t5\n", "not a gene file"),
        (read_genes, "a.txt", refgene([10**22]), "impossible"),
        (read_chain, "a.chain", b"chr1\t1\t5\n", "not a liftover chain"),
        (read_chain, "a.chain", VALID["a.chain"][1][:-3], "incomplete"),
        (open_sequence, "a.fa", b"<html>Not found</html>", "not a genome sequence"),
        (open_sequence, "a.fa", b"", "empty"),
        (open_sequence, "a.2bit", VALID["a.2bit"][1][:-1], "incomplete"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_files_are_named(tmp_path, read, name, content, sentence):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{sentence}"):
        read(tmp_path / name)


def test_names_are_read(tmp_path):
    for name, expected in {
        "hg19.GM12878.H3K27ac.broadPeak.gz": Guess("histone", "hg19", "", "H3K27ac", "GM12878"),
        "liver_h3k04me3_rep1_peaks.bed": Guess("histone", "", "", "H3K4me3", "liver"),
        "hg38ToHg19.over.chain.gz": Guess("chain", "hg38", "hg19"),
        "Mus_musculus.GRCm39.dna.primary_assembly.fa.gz": Guess("sequence", "mm39"),
        "refGene.txt.gz": Guess("genes"),
    }.items():
        assert guess(tmp_path / name) == expected
