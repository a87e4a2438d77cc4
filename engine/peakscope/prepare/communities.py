"""Leiden communities of cells, without the cuts that Leiden makes through one small cloud."""

import random
from typing import Any

import numpy as np
from torch import Tensor

from peakscope.prepare.neighbors import nearest

_MIXED = 0.5  # of the links that two communities would share if they were one, shuffled


def communities(points: Tensor, resolution: float, seed: int, k: int = 15) -> np.ndarray:
    """Each point's community in the neighbour graph, numbered from 0."""
    graph = neighbor_graph(points, k)
    return _joined(leiden(graph, resolution, seed), np.array(graph.get_edgelist()))


def neighbor_graph(points: Tensor, k: int) -> Any:
    import igraph  # slow to import

    neighbors = nearest(points, min(k, max(2, len(points) // 5)))
    ends = (side.flatten().tolist() for side in (neighbors[:, :1].expand_as(neighbors), neighbors))
    return igraph.Graph(len(points), zip(*ends, strict=True)).simplify()


def leiden(graph: Any, resolution: float, seed: int) -> np.ndarray:
    import igraph

    igraph.set_random_number_generator(random.Random(seed))
    try:
        return np.array(graph.community_leiden("modularity", resolution=resolution).membership)
    finally:
        igraph.set_random_number_generator(random)


def _joined(labels: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Join the pair that is most mixed, until none is."""
    while True:
        links = np.zeros((labels.max() + 1,) * 2)
        np.add.at(links, tuple(labels[edges].T), 1)
        links = links + links.T
        ends = links.diagonal()[:, None] + links  # of the row's links, within each pair
        mixed = np.triu(links * (ends + ends.T) / np.maximum(ends * ends.T, 1), 1)
        if mixed.max() < _MIXED:
            return labels
        first, second = np.unravel_index(mixed.argmax(), mixed.shape)
        labels = np.unique(np.where(labels == second, first, labels), return_inverse=True)[1]
