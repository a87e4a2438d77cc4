"""How many threads torch uses."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

_FEW_CELLS = 5_000


@contextmanager
def threads_for(n_cells: int) -> Iterator[None]:
    """One for few cells: more gain nothing there, and wait for each other if a core is busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if n_cells <= _FEW_CELLS else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
