"""The settings of annotation."""

from typing import Any, Literal, Self

from peakscope.errors import InputError
from peakscope.settings.shared import (
    PAPER_MAX_CELLS,
    TOO_MANY_FOR_PAPER,
    Settings,
    min_cells_setting,
    preset_setting,
    rare_percent_setting,
    seed_setting,
    setting,
)


class AnnotateSettings(Settings):
    """scDIFF."""

    neighbors: int = setting(
        15,
        "Neighbours (K)",
        "How many similar cells each cell's evidence is shared with.",
        ge=2,
        le=100,
    )
    depth: int = setting(
        4,
        "Diffusion steps",
        "How many DIFFormer layers spread the evidence; 0 judges each cell alone.",
        ge=0,
        le=8,
    )
    unknown_threshold: float = setting(
        2.0,
        "Unknown threshold",
        "A cell is unknown if the reference is this many times farther than its neighbours are.",
        ge=1,
        le=4,
        step=0.05,
    )
    merge: Literal["union", "intersection", "omit"] = setting(
        "union",
        "Marks from several tissues",
        "Count a base as marked if any tissue marks it, or only if all do, or leave that mark out.",
    )
    seed: int = seed_setting()
    preset: Literal["fast", "paper"] = preset_setting()
    encoder: Literal["spectral", "cnn"] = setting(
        "spectral",
        "Encoder",
        "spectral reads a summary of all peaks with their 6-mers; cnn is the paper's network.",
        advanced=True,
    )
    layers: Literal["lean", "full"] = setting(
        "lean",
        "DIFFormer layers",
        "lean layers only mix cells' evidence; full ones also transform it, as in the paper.",
        advanced=True,
    )
    min_cells: int = min_cells_setting()
    rare_percent: float = rare_percent_setting()
    window: int = setting(
        1344,
        "Window (bases)",
        "How much DNA around a peak's middle is read.",
        ge=96,
        le=4032,
        step=48,
        advanced=True,
    )
    cnn_epochs: int = setting(
        300, "CNN epochs", "How often the cnn encoder sees each peak.", ge=1, le=1000, advanced=True
    )
    cnn_scale: float = setting(
        1.0,
        "CNN size",
        "The cnn encoder's filters, as a share of the paper's.",
        ge=0.02,
        le=1,
        step=0.05,
        advanced=True,
    )
    classifier_steps: int = setting(
        60,
        "Classifier steps",
        "Training steps of the DIFFormer.",
        ge=1,
        le=100_000,
        step=10,
        advanced=True,
    )

    model: Literal["scdiff", "svm", "forest", "knn"] = setting(
        "scdiff",
        "Model",
        "scDIFF; or to compare it with, an SVM on TF-IDF, or a random forest or kNN on LSI.",
        advanced=True,
    )

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        return {
            "paper": {
                "encoder": "cnn",
                "layers": "full",
                "rare_percent": 1.0,
                "classifier_steps": 500,
            }
        }

    def fitted_to(self, n_cells: int) -> Self:
        if self.encoder == "cnn" and n_cells > PAPER_MAX_CELLS:
            raise InputError(TOO_MANY_FOR_PAPER)
        return super().fitted_to(n_cells)
