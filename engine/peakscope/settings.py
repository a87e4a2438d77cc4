"""Each setting, declared once. Widgets, flags, checks, records and docs come from here."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from peakscope.errors import InputError

MODELS = {
    "scagde": "scAGDE", "lsi": "LSI", "pca": "PCA", "spectral": "spectral",
    "scdiff": "scDIFF", "svm": "SVM", "forest": "random forest", "knn": "kNN",
}  # fmt: skip
PAPER_MAX_CELLS = 50_000
"""The papers' encoders hold all counts in memory, and see every cell at every step."""
_TOO_MANY_FOR_PAPER = (
    f"The paper's encoder takes at most {PAPER_MAX_CELLS:,} cells; use the fast preset."
)


def setting(default: Any, title: str, help: str, *, advanced: bool = False, **limits: Any) -> Any:
    extra = {"advanced": advanced, **({"step": limits.pop("step")} if "step" in limits else {})}
    return Field(default, title=title, description=help, json_schema_extra=extra, **limits)


def _seed() -> Any:
    return setting(
        0,
        "Seed",
        "The same seed gives the same result; try another to see what is stable.",
        ge=0,
        le=2**31 - 1,
    )


def _preset() -> Any:
    return setting(
        "fast",
        "Preset",
        "fast takes seconds; paper follows the published method and takes far longer.",
        advanced=True,
    )


def _min_cells() -> Any:
    return setting(
        2,
        "Least cells per peak",
        "Peaks open in fewer cells are ignored.",
        ge=1,
        le=10_000,
        advanced=True,
    )


def _rare_percent() -> Any:
    return setting(
        0.0,
        "Rare and universal peaks (%)",
        "Peaks open in under this share of cells, or closed in under it, are ignored.",
        ge=0,
        le=20,
        step=0.5,
        advanced=True,
    )


class Settings(BaseModel):
    """Defaults are the `fast` preset; another preset replaces those that the user left alone."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def presets(cls) -> dict[str, dict[str, Any]]:
        return {}

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Check the values that a user chose."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise InputError(f"There is no setting called {name}.") from None
            rule = problem["msg"].removeprefix("Input ")
            raise InputError(f"The setting {name} {rule}, not {problem['input']!r}.") from None

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return cls.presets().get(str(values.get("preset")), {}) | values

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

    def fitted_to(self, n_cells: int) -> Self:
        """Clamp defaults that exceed the data; refuse choices that do."""
        k = self.pick("neighbors")["neighbors"]
        if k > n_cells and "neighbors" in self.model_fields_set:
            raise InputError(f"K is {k} neighbours, but there are only {n_cells} cells.")
        return self.model_copy(update={"neighbors": min(k, n_cells)})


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
    seed: int = _seed()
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
    preset: Literal["fast", "paper"] = _preset()
    encoder: Literal["spectral", "peaks"] = setting(
        "spectral",
        "Encoder",
        "spectral reads a summary of all peaks, in minibatches; peaks learns weights for each.",
        advanced=True,
    )
    min_cells: int = _min_cells()
    rare_percent: float = _rare_percent()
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
            raise InputError(_TOO_MANY_FOR_PAPER)
        return super().fitted_to(n_cells)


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
    seed: int = _seed()
    preset: Literal["fast", "paper"] = _preset()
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
    min_cells: int = _min_cells()
    rare_percent: float = _rare_percent()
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
            raise InputError(_TOO_MANY_FOR_PAPER)
        return super().fitted_to(n_cells)
