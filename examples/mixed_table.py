"""Find the customers who will leave, from a CSV file as it is and 30 known outcomes.

The customers are made up. The file has an ID, categories, a date, amounts and empty cells.
"""

import io
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cksl

n, rng = 2000, np.random.default_rng(0)
leaves = rng.random(n) < 0.4
truth = np.where(leaves, "leaves", "stays")
customers = {
    "customer": [f"C-{number}" for number in rng.permutation(n)],
    "plan": np.array(["yearly", "quarterly", "monthly"])[rng.binomial(2, 0.25 + 0.5 * leaves)],
    "region": rng.choice(["north", "south", "east", "west"], n),
    "joined": np.datetime64("2019-01-01") + rng.integers(0, 1200, n) + 600 * leaves,
    "autopay": np.where(rng.random(n) < 0.8 - 0.6 * leaves, "Yes", "No"),
    "bill": rng.normal(50 + 25 * leaves, 15).round(2),
    "rating": np.where(rng.random(n) < 0.1 + 0.6 * leaves, np.nan, rng.integers(1, 6, n)),
    "outcome": np.where(np.arange(n) < 30, truth, ""),
}
file = io.StringIO(pd.DataFrame(customers).to_csv())

table = pd.read_csv(file)
X, y = table.drop(columns="outcome"), table["outcome"]
with warnings.catch_warnings(record=True, action="always") as caught:
    model = cksl.AutoClassifier().fit(X, y)
print(caught[0].message)
print(f"Left out: {model.ignored_columns_}")
print(f"{np.mean((model.transduction_ == truth)[y.isna()]):.1%} of the unlabeled rows are right")

# A new customer: the columns in another order, a region never seen, and no rating.
new = {
    "bill": 85.0,
    "autopay": "No",
    "plan": "monthly",
    "region": "overseas",
    "joined": "2023-06-01",
    "rating": None,
}
print(f"The new customer {model.predict(pd.DataFrame([new]))[0]}")

risk = model.label_distributions_[:, list(model.classes_).index("leaves")]
figure, ax = plt.subplots(figsize=(6.5, 3.2), layout="constrained")
for outcome in ("stays", "leaves"):
    rows = y.isna() & (truth == outcome)
    ax.hist(risk[rows], np.linspace(0, 1, 26), alpha=0.6, label=f"in truth {outcome}")
ax.set(xlabel="predicted probability of leaving", ylabel="customers without a label")
ax.legend()
plt.show()
