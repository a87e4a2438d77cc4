"""The pipelines' stages and rough guesses at their seconds, for progress bars and queues."""

from itertools import combinations

from peakscope.settings import AnnotateSettings, ClusterSettings

FILTER = "Filtering peaks"
SUMMARISE = "Summarising peaks"
RANK = "Ranking peaks"
LINK = "Linking neighbours"
PRETRAIN = "Training on the graph"
TIGHTEN = "Tightening clusters"
MAP = "Drawing the UMAP"
CORRECT = "Correcting batches"
MAP_BEFORE = "Drawing the uncorrected UMAP"
ALIGN = "Matching peaks"
SEQUENCE = "Reading sequence"
MARKS = "Reading marks"
ENCODE = "Encoding cells"
HOLD_OUT = "Checking on held-out cells"
CLASSIFY = "Training the classifier"
TRY_MARKS = "Trying each set of marks"


def cluster_plan(
    s: ClusterSettings, shape: tuple[int, int], entries: int, *, umap: bool = True
) -> dict[str, float]:
    """`entries` is the number of counts that are not zero."""
    cells, peaks = shape
    first = second = 0.005
    if s.encoder == "peaks":
        first = 0.01 + cells * min(peaks, entries / cells * 30) * 6e-9
        second = 0.01 + cells * (min(peaks, s.peaks) + cells) * 6e-9
    plan = {
        FILTER: entries * 1e-8,
        SUMMARISE: 0.1 + entries * 1e-7,
        RANK: s.autoencoder_steps * first,
        LINK: 0.05 + cells * 3e-5 + entries * 1e-8,
        PRETRAIN: s.pretrain_steps * second,
        TIGHTEN: s.cluster_steps * second + min(cells, 30_000) * 5e-5,
    }
    if s.model != "scagde":
        plan |= {CORRECT: bool(s.batch) * cells * 2e-5}
        plan = {stage: plan[stage] for stage in (FILTER, SUMMARISE, CORRECT, TIGHTEN)}
    if s.batch and umap:
        plan[MAP_BEFORE] = map_plan(cells)[MAP]
    return plan | map_plan(cells, umap)


def annotate_plan(
    s: AnnotateSettings,
    shape: tuple[int, int],
    entries: int,
    has_genome: bool,
    *,
    umap: bool = True,
) -> dict[str, float]:
    """`shape` is all samples' cells by the fewest peaks of any."""
    cells, peaks = shape
    encode = 0.2 + cells * 1e-4 + entries * 1e-7
    if s.encoder == "cnn" and has_genome:
        per_step = 0.02 + 2.0 * s.window / 1344 * s.cnn_scale**1.5
        encode = s.cnn_epochs * peaks / 128 * per_step
    fit = s.classifier_steps * (0.003 + cells * (8e-7 if s.layers == "lean" else 6e-6))
    reading = {
        ALIGN: 0.2 + entries * 2e-8,
        SEQUENCE: has_genome * peaks * 3e-5,
        MARKS: has_genome * 0.5,
    }
    encoding = {SUMMARISE: 0.1 + entries * 1e-7, ENCODE: encode}
    return reading | encoding | map_plan(cells, umap) | {HOLD_OUT: 3 * fit, CLASSIFY: fit}


def mark_sets(marks: list[str]) -> list[tuple[str, ...]]:
    """Every set of up to four marks; of more, none, each alone and all. The empty set is first."""
    sizes = range(len(marks) + 1) if len(marks) <= 4 else (0, 1, len(marks))
    return [chosen for size in sizes for chosen in combinations(sorted(marks), size)]


def map_plan(cells: int, wanted: bool = True) -> dict[str, float]:
    return {MAP: 0.3 + cells * 7e-5} if wanted else {}
