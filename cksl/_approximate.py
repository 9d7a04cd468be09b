"""Candidate neighbors among very many rows, from Faiss (the ``ann`` extra).

Rows are filed under √n centroids and compressed to four bits for every two columns. A row's
candidates are the best of its nearest ``_PROBES`` cells; the caller ranks them exactly.
"""

from typing import Any

import faiss
import numpy as np

from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

_PROBES = 24
_BLOCK = 8192


def propose(rows: Array, count: int) -> Array:
    """``count`` rows near each row, itself possibly among them."""
    n, p = rows.shape
    cells = int(n**0.5)
    index: Any = faiss.index_factory(p + p % 2, f"IVF{cells},PQ{(p + 1) // 2}x4fs")
    index.nprobe, index.cp.niter, index.cp.min_points_per_centroid = _PROBES, 8, 1

    def padded(block: Array) -> Array:
        return np.pad(block.astype(np.float32), ((0, 0), (0, p % 2)))

    def search(block: slice) -> Array:
        faiss.omp_set_num_threads(1)  # our pool supplies the threads; OpenMP's hang after a fork
        found = index.search(padded(rows[block]), count)[1]
        # Where the cells hold too few rows, fill up with the rows that follow.
        following = (np.arange(block.start, block.stop)[:, None] + 1 + np.arange(count)) % n
        return np.where(found < 0, following, found).astype(np.int32)

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        index.train(padded(rows[np.random.default_rng(0).choice(n, min(n, 32 * cells), False)]))
        for block in spans(n, 16 * _BLOCK):
            index.add(padded(rows[block]))
        return np.concatenate(parallel_map(search, spans(n, _BLOCK), "neighbors"))
    finally:
        faiss.omp_set_num_threads(threads)
