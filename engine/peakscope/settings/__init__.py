"""Each setting, declared once. Widgets, flags, checks, records and docs come from here."""

from peakscope.settings.annotate import AnnotateSettings
from peakscope.settings.cluster import ClusterSettings
from peakscope.settings.shared import Settings

__all__ = ["MODELS", "AnnotateSettings", "ClusterSettings", "Settings"]

MODELS = {
    "scagde": "scAGDE", "lsi": "LSI", "pca": "PCA", "spectral": "spectral",
    "scdiff": "scDIFF", "svm": "SVM", "forest": "random forest", "knn": "kNN",
}  # fmt: skip
