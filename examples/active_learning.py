"""Label, ask which rows to label next, and label again; beside as many labels drawn at random."""

import numpy as np
from sklearn.datasets import load_digits

import cksl
from cksl.model_selection import hide_labels

X, digits = load_digits(return_X_y=True)
suggested = hide_labels(digits, per_class=1)
drawn = suggested.copy()
rng = np.random.default_rng(0)

print("labels  suggested  random")
for _ in range(5):
    model = cksl.AutoClassifier().fit(X, suggested)
    accuracy = np.mean(model.transduction_ == digits)
    baseline = np.mean(cksl.AutoClassifier().fit_predict(X, drawn) == digits)
    print(f"{np.sum(suggested != -1):6}{accuracy:11.1%}{baseline:8.1%}")

    rows = model.suggest(10)  # positions of unlabeled rows of X
    suggested[rows] = digits[rows]  # here you would look at those rows and label them

    rows = rng.choice(np.flatnonzero(drawn == -1), 10, replace=False)
    drawn[rows] = digits[rows]
