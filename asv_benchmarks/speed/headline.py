"""The RBF fit of 10,000 MNIST rows beside its peers and the BLAS floor, and ``AutoClassifier``.

python -m asv_benchmarks.speed.headline
"""

from functools import partial

from scipy.linalg import get_blas_funcs

import cksl
from asv_benchmarks.speed import peers
from asv_benchmarks.speed.clock import best_times, peak_bytes
from asv_benchmarks.speed.inputs import hide, mnist
from asv_benchmarks.suite.command import print_table

N = 10_000


def measure(dtype: str) -> None:
    X, truth = mnist(N, dtype)
    y, model = hide(truth, 50), cksl.CenteredKernelClassifier
    rivals = {
        "LabelSpreading": partial(peers.spreading, X, y, gamma=peers.auto_gamma(X)),
        "NumPy and SciPy": partial(peers.plain_centered, X, y),
        "one syrk": partial(get_blas_funcs("syrk", (X,)), 1, X.T, trans=1),
    }
    ours = {
        "alpha=1.05": partial(model(alpha=1.05).fit, X, y),
        'alpha="auto"': partial(model().fit, X, y),
        'alpha=1.05, solver="cholesky"': partial(model(alpha=1.05, solver="cholesky").fit, X, y),
        "AutoClassifier": partial(cksl.AutoClassifier().fit, X, y),
    }
    times = best_times(*rivals.values(), *ours.values())
    spreading, plain, floor = times[: len(rivals)]
    print_table(
        [dtype, "seconds", "LabelSpreading / it", "NumPy / it", "it / syrk", "peak / n² values"],
        {
            name: [t, spreading / t, plain / t, t / floor, peak_bytes(job) / N**2 / X.itemsize]
            for (name, job), t in zip((rivals | ours).items(), times, strict=True)
        },
        digits=3,
    )


if __name__ == "__main__":
    measure("float64")
    measure("float32")
