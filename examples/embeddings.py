"""Fill in the mostly empty label column of a DataFrame of embeddings.

Principal components of digit images stand in for the embeddings of a neural network.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import cksl

images, digits = load_digits(return_X_y=True)
names = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
truth = pd.Series(names[digits])

table = pd.DataFrame(PCA(32, random_state=0).fit_transform(images)).add_prefix("dim_")
columns = list(table.columns)
table["label"] = truth.groupby(truth).sample(4, random_state=0)  # the other rows get NaN
table, later = table[:1600].copy(), table[1600:]

model = cksl.AutoClassifier().fit(table[columns], table["label"])

table["guess"] = model.transduction_
table["confidence"] = model.label_distributions_.max(axis=1)
print(f"{table['label'].count()} of {len(table):,} rows have a label. The least certain guesses:")
print(table.nsmallest(5, "confidence")[["label", "guess", "confidence"]])

unlabeled = table[table["label"].isna()]
print(
    f"Accuracy on the unlabeled rows: {(unlabeled['guess'] == truth[unlabeled.index]).mean():.1%}"
)
print(f"Accuracy on rows that came later: {model.score(later[columns], truth[later.index]):.1%}")

sure_first = unlabeled.sort_values("confidence", ascending=False)
mistakes = (sure_first["guess"] != truth[sure_first.index]).cumsum().to_numpy()
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for name, rows in table.groupby("guess"):
    left.scatter(rows["dim_0"], rows["dim_1"], s=6, label=name)
left.scatter("dim_0", "dim_1", data=table.dropna(), c="black", marker="x", label="given")
left.set(title="The guesses, in 2 of 32 dimensions", xticks=[], yticks=[])
left.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, markerscale=1.5)
right.plot(mistakes)
right.set(title="Where the mistakes are", xlabel="guesses, surest first", ylabel="mistakes so far")
plt.show()
