"""A fit too large for the memory: "auto" takes less, and an explicit setting is refused."""

import re
import sys
import tracemalloc

import numpy as np
import pytest
from fresh import run_python
from samples import blobs
from sklearn.base import clone

import cksl
from cksl._geometry import low_rank, spec
from cksl._runtime import memory

N = 6000
X, Y, TRUTH = blobs((N // 2, N // 2))
TRIANGLE = 8 * N * N // 2

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the limits of Linux")


def peak_of(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def fitting(model):
    return lambda: clone(model).fit(X, Y)


@pytest.mark.parametrize(
    ("call", "least", "option"),
    [
        (fitting(cksl.CenteredKernelClassifier(rank=None)), TRIANGLE, "rank='auto'"),
        (fitting(cksl.CenteredKernelClassifier(rank=5000)), 8 * 5000**2, "lower rank"),
        (fitting(cksl.CenteredKernelClassifier("knn", solver="eigh")), TRIANGLE, "solver="),
        (fitting(cksl.QLDSClassifier(kernel="rbf", rank=None)), TRIANGLE, "rank='auto'"),
        (fitting(cksl.LaplacianClassifier("rbf")), TRIANGLE, "kernel='knn'"),
        (fitting(cksl.LaplacianClassifier(solver="cholesky")), 0.99 * TRIANGLE, "solver="),
        (fitting(cksl.PLaplacianClassifier("rbf")), TRIANGLE, "kernel='knn'"),
        (fitting(cksl.EigenmapClassifier("rbf")), TRIANGLE, "kernel='knn'"),
        (fitting(cksl.PoissonClassifier("rbf")), TRIANGLE, "kernel='knn'"),
        (lambda: cksl.centered_kernel(X), 2 * TRIANGLE, "CenteredKernelClassifier"),
    ],
)
def test_an_explicit_setting_is_refused_before_allocating(monkeypatch, call, least, option):
    monkeypatch.setattr(memory, "available", lambda: 1e8)

    def refused():
        with pytest.raises(MemoryError, match=option) as error:
            call()
        needed = re.search(r"\(([\d,]+) bytes\).* 0.1 GB is available", str(error.value))[1]
        assert int(needed.replace(",", "")) >= least

    assert peak_of(refused) < TRIANGLE / 4


@pytest.mark.parametrize(
    "model",
    [cksl.CenteredKernelClassifier(), cksl.QLDSClassifier(kernel="rbf"), cksl.AutoClassifier()],
    ids=repr,
)
def test_auto_keeps_within_the_memory(monkeypatch, model):
    monkeypatch.setattr(memory, "available", lambda: 1e8)
    model = clone(model)
    assert peak_of(lambda: model.fit(X, Y)) < 1e8
    assert np.mean(model.transduction_ == TRUTH) > 0.97


@pytest.mark.parametrize(
    ("model", "shape"),
    [(cksl.CenteredKernelClassifier(), (1500, 30)), (cksl.QLDSClassifier(), (1500, 400))],
    ids=repr,
)
def test_many_threads_neither_lower_the_rank_nor_refuse_a_fit(monkeypatch, model, shape):
    X, y, _ = blobs((shape[0] // 2,) * 2, p=shape[1])
    monkeypatch.setattr(spec, "_EXACT_ROWS", 1000)
    monkeypatch.setattr(spec, "_RANKS", (400, 400))
    monkeypatch.setattr(memory, "available", lambda: 1e8)
    caps, at_most = [], low_rank.at_most
    monkeypatch.setattr(low_rank, "at_most", lambda count: caps.append(count) or at_most(count))
    fits = []
    for threads in (1, 64):
        monkeypatch.setattr(low_rank, "thread_count", lambda threads=threads: threads)
        fits.append(clone(model).fit(X, y))
    assert fits[0].rank_ == fits[1].rank_ == 400
    assert np.array_equal(fits[0].scores_, fits[1].scores_)
    assert caps == [1, 4]  # 18 MB for each thread


@linux
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_AS", "VmSize"), ("RLIMIT_DATA", "VmData")])
def test_under_a_real_cap(limit, used):
    printed = run_python(f"""
        import re, resource
        from samples import blobs
        from threadpoolctl import threadpool_limits
        import cksl

        threadpool_limits(2)  # each thread maps a stack and buffers of its own
        X, y, truth = blobs((7500, 7500))
        cksl.CenteredKernelClassifier().fit(X[:2000], y[:2000])
        used = int(re.search(r"{used}:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.{limit}, (used + 800_000_000,) * 2)
        try:
            cksl.CenteredKernelClassifier(rank=None).fit(X, y)
        except MemoryError as error:
            print(error)
        model = cksl.CenteredKernelClassifier().fit(X, y)
        assert model.rank_ < len(X) and (model.transduction_ == truth).mean() > 0.97
    """)
    assert re.search(r"15,000 rows needs 0\.9\d* GB .* 0\.[78]\d* GB is available.*rank=", printed)


@linux
@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job",
            "sys/fs/cgroup/pod/job/memory.max": "max",
            "sys/fs/cgroup/pod/memory.max": "500000000",
            "sys/fs/cgroup/pod/memory.stat": "anon 150000000\nfile 250000000\nshmem 50000000",
            "sys/fs/cgroup/pod/memory.current": "400000000",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/job\n4:memory:/host/job",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "500000000",
            "sys/fs/cgroup/memory/memory.stat": (
                "total_cache 250000000\ntotal_rss 150000000\ntotal_shmem 50000000"
            ),
        },
        {
            "proc/self/cgroup": "4:memory:/job",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "500000000",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "200000000",
        },
        {"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": "300000000"},
    ],
    ids=["cgroup v2", "cgroup v1", "no memory.stat", "only a limit"],
)
def test_a_containers_limit_counts(monkeypatch, tmp_path, files):
    machine = {
        "proc/meminfo": "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB",
        "proc/self/status": "VmSize: 0 kB\nVmData: 0 kB",
    }
    for name, text in (machine | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.available() == 300_000_000
    (tmp_path / "proc/self/cgroup").unlink()  # as on a kernel built without control groups
    assert memory.available() == 1024 * 8_000_000
