"""The default kernel methods beside logistic regression, on 2,000 rows with 5 labels per class.

python -m asv_benchmarks.suite.ten_classes
"""

import numpy as np

import cksl
from asv_benchmarks.speed.inputs import hide, mnist
from asv_benchmarks.suite.command import print_table
from asv_benchmarks.suite.peers import Peers

DRAWS = 30
MODELS = (cksl.CenteredKernelClassifier(), cksl.QLDSClassifier())


def measure(name: str) -> np.ndarray:
    """Return the accuracy of logistic regression and of each model, in percent."""
    X, truth = mnist(2000, name=name)
    peers, results = Peers(X, np.bincount(truth) / len(truth)), []
    for y in (hide(truth, 50, seed) for seed in range(DRAWS)):
        guesses = [peers.logistic(y), *(model.fit_predict(X, y) for model in MODELS)]
        results.append([(guess == truth)[y < 0].mean() for guess in guesses])
    return 100 * np.mean(results, axis=0)


if __name__ == "__main__":
    rows = {name: measure(name) for name in ("mnist", "pendigits", "fashion_mnist")}
    print_table(["accuracy", "logistic regression", *map(repr, MODELS)], rows)
