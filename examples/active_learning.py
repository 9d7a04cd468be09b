"""The whole loop: from no labels to a result to sign, with a labeler who sometimes slips."""

import numpy as np
from sklearn.datasets import load_digits

import cksl

X, digits = load_digits(return_X_y=True)
y = np.full(len(X), -1)
rng = np.random.default_rng(0)


def label(rows):
    """Here you would look at the rows. This stand-in mistypes one label in twenty."""
    y[rows] = (digits[rows] + (rng.random(len(rows)) < 0.05)) % 10


label(cksl.suggest(X, 30))
model = cksl.AutoClassifier(warm_start=True)  # a refit reuses all that does not depend on y

print("labels  estimated accuracy       true")
for _ in range(15):
    estimate, low, high = model.fit(X, y).estimate_accuracy()
    true = np.mean((model.transduction_ == digits)[y == -1])
    print(f"{np.sum(y != -1):6}  {estimate:.1%} ({low:.1%} to {high:.1%})  {true:.1%}")
    if low > 0.9:
        break
    second_look = model.suspects(3)
    y[second_look] = digits[second_look]
    label(model.suggest(20))

accepted = model.confident(0.98)
wrong = np.sum((model.transduction_ != digits)[accepted])
print(f"\n{accepted.sum()} rows are accepted unchecked, and {wrong} of them are wrong.")
print("The rows least like any class:", np.argsort(-model.novelty())[:5])

print("\ndigit  estimated share          true")
for digit, share, low, high in zip(model.classes_, *model.estimate_shares(), strict=True):
    print(f"{digit:5}  {share:5.1%} ({low:.1%} to {high:5.1%})  {np.mean(digits == digit):5.1%}")

cksl.plot.overview(model).savefig("overview.png")
