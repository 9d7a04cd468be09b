"""Label 1,797 handwritten digits from three labels of each."""

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading

import cksl
from cksl.model_selection import hide_labels

X, digits = load_digits(return_X_y=True)
y = hide_labels(digits, per_class=3)  # -1 where the label is unknown
unknown = y == -1

model = cksl.AutoClassifier().fit(X, y)
centered = cksl.CenteredKernelClassifier().fit(X, y)
spreading = LabelSpreading("knn", alpha=0.99, max_iter=1000).fit(X, y)
supervised = LogisticRegression().fit(X[~unknown], y[~unknown])

guesses = {
    "cksl.AutoClassifier": model.transduction_,
    "cksl.CenteredKernelClassifier": centered.transduction_,
    "sklearn LabelSpreading (knn)": spreading.transduction_,
    "sklearn LogisticRegression": supervised.predict(X),
}
print(f"Accuracy on the {unknown.sum():,} unlabeled digits, from {(~unknown).sum()} labels")
for name, guess in guesses.items():
    print(f"  {name:<32}{(guess == digits)[unknown].mean():.1%}")

estimate, low, high = model.estimate_accuracy()
print(f"AutoClassifier's estimate without a test set: {estimate:.0%} ({low:.0%} to {high:.0%})")
