"""Candidate neighbors among very many rows, from Faiss (the ``ann`` extra).

Rows are filed under √n centroids, and compressed to four bits for each of their top principal
components, which are first turned at random to even out their variances. A row's candidates are
the best of its nearest ``_PROBES`` cells; the caller ranks them exactly.
"""

from typing import Any

import faiss
import numpy as np

from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

_PROBES = 20
_MOST_AXES = 64
_BLOCK = 8192


def propose(rows: Array, count: int) -> Array:
    """``count`` rows near each row, itself possibly among them."""
    n, axes = len(rows), min(rows.shape[1], _MOST_AXES)
    cells = int(n**0.5)
    index = faiss.index_factory(rows.shape[1], f"PCAR{axes},IVF{cells},PQ{axes}x4fs")
    files: Any = faiss.extract_index_ivf(index)
    files.nprobe, files.cp.niter, files.cp.min_points_per_centroid = _PROBES, 8, 1

    def search(block: slice) -> Array:
        faiss.omp_set_num_threads(1)  # our pool supplies the threads; OpenMP's hang after a fork
        found = index.search(rows[block], count)[1]
        # Where the cells hold too few rows, fill up with the rows that follow.
        following = (np.arange(block.start, block.stop)[:, None] + 1 + np.arange(count)) % n
        return np.where(found < 0, following, found).astype(np.int32)

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        index.train(rows[at_random(n, 32 * cells)])
        for block in spans(n, 16 * _BLOCK):
            index.add(rows[block])
        return np.concatenate(parallel_map(search, spans(n, _BLOCK), "neighbors"))
    finally:
        faiss.omp_set_num_threads(threads)
