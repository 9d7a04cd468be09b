"""Time, memory and accuracy as the rows grow. Name the parts to run, or none for all.

python -m asv_benchmarks.speed.scale [growth] [switch] [exact] [recall] [dask]
"""

import sys
import time
from collections.abc import Callable
from multiprocessing import get_context
from typing import Any

import numpy as np
import psutil
from sklearn.neighbors import NearestNeighbors

import cksl
from asv_benchmarks.speed.clock import best_times
from asv_benchmarks.speed.inputs import clusters, hide, mnist
from asv_benchmarks.suite.command import print_table
from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points
from cksl._runtime.rows import squared_norms

HEADER = ["seconds", "GB above the data", "accuracy", "ms to predict 1,000 rows"]
CenteredKernel = cksl.CenteredKernelClassifier


def _measure(model: Any, make: Callable, arguments: tuple) -> list[float]:
    X, truth = make(*arguments)
    y, process = hide(truth, 50), psutil.Process()
    model.fit(X[:300], truth[:300])  # loads the code
    with open("/proc/self/clear_refs", "w") as reset:  # of Linux's record of the peak
        reset.write("5")
    before, start = process.memory_info().rss, time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    with open("/proc/self/status") as status:
        peak = 1024 * int(next(line for line in status if "VmHWM" in line).split()[1])
    if seconds < 1:
        seconds = best_times(lambda: model.fit(X, y))[0]
    new, asked = X[:1000] + np.float32(1e-3), time.perf_counter()
    model.predict(new)
    predicting, right = time.perf_counter() - asked, (model.transduction_ == truth)[y < 0]
    return [seconds, (peak - before) / 1e9, 100 * right.mean(), 1e3 * predicting]


def measure(model: Any, make: Callable, *arguments: Any) -> list[float]:
    """Return the figures of ``HEADER``, from a process of their own."""
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (model, make, arguments))


def growth() -> None:
    for model in (CenteredKernel(), cksl.QLDSClassifier(), cksl.AutoClassifier()):
        sizes = (10_000, 100_000, 300_000, 1_000_000)
        rows = {f"{n:,}": measure(model, clusters, n, 128, 10, "float32") for n in sizes}
        print_table([repr(model), *HEADER], rows, digits=2)


def switch() -> None:
    cases = [(16_000, "auto"), (16_001, "auto"), (20_000, None), (20_000, "auto")]
    rows = {f"{n:,}, {rank=}": measure(CenteredKernel(rank=rank), mnist, n) for n, rank in cases}
    print_table(["MNIST", *HEADER], rows, digits=2)


def exact() -> None:
    cases = {
        "20,000 float64, Cholesky": (CenteredKernel(rank=None, solver="cholesky"), mnist, 20_000),
        "50,000 float32": (CenteredKernel(rank=None), mnist, 50_000, "float32"),
    }
    print_table(["MNIST", *HEADER], {name: measure(*case) for name, case in cases.items()}, 2)


def recall() -> None:
    rows = {}
    for p in (30, 128):
        X = clusters(1_000_000, p, 10, "float32")[0]
        found = Neighbors(Points(X, squared_norms(X))).among_themselves(10)[1][:1000]
        true = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X[:1000])[1][:, 1:]
        rows[f"1,000,000 × {p}"] = [100 * (true[:, :, None] == found[:, None]).any(axis=2).mean()]
    print_table(["Rows", "true neighbors found, %"], rows)


def dask() -> None:
    """8 GB of rows, made chunk by chunk, on two workers that may take 1.5 GB each."""
    import dask.array as da
    from dask import delayed
    from distributed import Client

    size, chunks = 125_000, [delayed(clusters)(125_000, 128, 10, "float32", i) for i in range(128)]
    X = da.concatenate([da.from_delayed(c[0], (size, 128), np.float32) for c in chunks])
    with Client(n_workers=2, threads_per_worker=1, memory_limit="1.5GB", dashboard_address=None):
        truth = da.concatenate([da.from_delayed(c[1], (size,), int) for c in chunks])
        truth, start = truth.astype(np.int8).compute(), time.perf_counter()
        X.sum().compute()
        rows, y = {"making and summing X once": [time.perf_counter() - start]}, hide(truth, 50)
        for model in (cksl.QLDSClassifier(), CenteredKernel()):
            start = time.perf_counter()
            model.fit(X, y)
            fitted, right = time.perf_counter(), model.transduction_.compute() == truth
            rows[repr(model)] = [fitted - start, time.perf_counter() - fitted, 100 * right.mean()]
    print_table(["16,000,000 × 128", "seconds", "to compute transduction_", "accuracy"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, switch, exact, recall, dask)}
    for name in sys.argv[1:] or parts:
        parts[name]()
