"""Predict what unlabeled rows are worth before fitting, and then check it by fitting."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np

import cksl
from cksl.theory import MixtureModel

# Two classes whose means are 3.5 standard deviations apart, in 200 columns of noise.
theory = MixtureModel(n_features=200, n_labeled=20, n_unlabeled=200, distance=3.5)
print(f"From the 20 labels alone:  {theory.supervised_accuracy():.1%}")
print(f"With 200 unlabeled rows:   {theory.optimal_accuracy():.1%}")
labels, rows = theory.extra_labels_for(0.95), theory.extra_unlabeled_for(0.95)
print(f"95% would take {labels} more labels, or {rows} more unlabeled rows.")

rng = np.random.default_rng(0)


def simulate(model):
    """The accuracy of one fit, on rows drawn from the model."""
    n = model.n_labeled + model.n_unlabeled
    truth = np.arange(n) % 2
    X = rng.standard_normal((n, model.n_features))
    X[:, 0] += model.distance * truth
    y = np.where(np.arange(n) < model.n_labeled, truth, -1)
    guesses = cksl.CenteredKernelClassifier("linear").fit_predict(X, y)
    return np.mean((guesses == truth)[y == -1])


counts = [30, 100, 300, 1000]
fits = [[simulate(replace(theory, n_unlabeled=count)) for _ in range(20)] for count in counts]

ax = cksl.plot.accuracy_vs_unlabeled(theory)
ax.plot(counts, 100 * np.mean(fits, axis=1), "o", color="C0", label="mean of 20 fits")
ax.legend(fontsize="small")
plt.show()
