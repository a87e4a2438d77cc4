"""The settings of clustering."""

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


class ClusterSettings(Settings):
    """scAGDE."""

    clusters: int | None = setting(
        None,
        "Number of clusters",
        "How many groups to look for; leave it empty to let the data decide.",
        ge=2,
        le=500,
    )
    neighbors: int = setting(
        15,
        "Neighbours (K)",
        "How many similar cells each cell learns from; more smooths noise but can hide rare types.",
        ge=2,
        le=100,
    )
    peaks: int = setting(
        10_000,
        "Peaks",
        "How many of the most important peaks the graph model must reproduce.",
        ge=100,
        le=500_000,
        step=1000,
    )
    seed: int = seed_setting()
    batch: str | None = setting(
        None,
        "Correct for batch",
        "A cell column, such as the sample or the day, whose technical differences are removed.",
    )
    weight_graph: float = setting(
        10.0,
        "Graph",
        "How strongly neighbouring cells are pulled together.",
        ge=0,
        le=100,
        step=1.0,
    )
    weight_kl: float = setting(
        5.0,
        "KL",
        "How firmly cells are held to the model's prior, against all the other losses.",
        ge=0,
        le=50,
        step=0.5,
    )
    weight_bernoulli: float = setting(
        1.0,
        "Bernoulli",
        "How closely each cell's own open peaks are followed.",
        ge=0,
        le=10,
        step=0.1,
    )
    weight_cluster: float = setting(
        1.0,
        "Clustering",
        "How strongly clusters are tightened; 0 trains without the clustering losses.",
        ge=0,
        le=10,
        step=0.1,
    )
    preset: Literal["fast", "paper"] = preset_setting()
    encoder: Literal["spectral", "peaks"] = setting(
        "spectral",
        "Encoder",
        "spectral reads a summary of all peaks, in minibatches; peaks learns weights for each.",
        advanced=True,
    )
    min_cells: int = min_cells_setting()
    rare_percent: float = rare_percent_setting()
    autoencoder_steps: int = setting(
        60,
        "Autoencoder steps",
        "Training steps that rank the peaks.",
        ge=1,
        le=100_000,
        step=10,
        advanced=True,
    )
    pretrain_steps: int = setting(
        60,
        "Graph steps",
        "Training steps before the clustering losses join in.",
        ge=1,
        le=100_000,
        step=10,
        advanced=True,
    )
    cluster_steps: int = setting(
        30,
        "Clustering steps",
        "Training steps with the clustering losses.",
        ge=1,
        le=100_000,
        step=10,
        advanced=True,
    )
    learning_rate: float = setting(
        2e-3,
        "Learning rate",
        "The size of a training step.",
        ge=1e-5,
        le=0.1,
        step=1e-4,
        advanced=True,
    )

    decoder: Literal["bernoulli", "multinomial", "negative-multinomial", "zinb"] = setting(
        "bernoulli",
        "Decoder",
        "The distribution by which the graph model reproduces a cell's open peaks.",
        advanced=True,
    )
    graph: Literal["autoencoder", "pca", "shared", "ppmi", "identity"] = setting(
        "autoencoder",
        "Cell graph",
        "Neighbours by the autoencoder, by PCA, by shared neighbours or PPMI after PCA, or none.",
        advanced=True,
    )
    layers: Literal["gcn", "linear"] = setting(
        "gcn",
        "Layers",
        "linear layers do not read a cell's neighbours; the graph loss stays.",
        advanced=True,
    )
    hidden: int = setting(
        128,
        "Hidden units",
        "The width of the encoders' first layer.",
        ge=8,
        le=1024,
        step=8,
        advanced=True,
    )
    latent: int | None = setting(
        None,
        "Embedding size",
        "How many numbers describe a cell; left empty it is 30, or 10 for the peaks encoder.",
        ge=2,
        le=100,
        advanced=True,
    )
    model: Literal["scagde", "lsi", "pca", "spectral"] = setting(
        "scagde", "Model", "scAGDE, or a plain embedding to compare it with.", advanced=True
    )
    partition: Literal["leiden", "kmeans"] = setting(
        "leiden",
        "Clusters of a plain embedding",
        "How lsi, pca or spectral is cut into clusters.",
        advanced=True,
    )

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        return {
            "paper": {
                "encoder": "peaks",
                "min_cells": 5,
                "rare_percent": 1.0,
                "autoencoder_steps": 5000,
                "pretrain_steps": 1500,
                "cluster_steps": 4000,
                "learning_rate": 2e-4,
            }
        }

    def fitted_to(self, n_cells: int) -> Self:
        if n_cells < 3:
            raise InputError(f"Clustering needs at least 3 cells, but the data has {n_cells}.")
        if self.clusters is not None and self.clusters > n_cells:
            raise InputError(
                f"You asked for {self.clusters} clusters, but there are only {n_cells} cells."
            )
        if self.encoder == "peaks" and n_cells > PAPER_MAX_CELLS:
            raise InputError(TOO_MANY_FOR_PAPER)
        return super().fitted_to(n_cells)
