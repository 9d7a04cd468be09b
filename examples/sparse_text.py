"""Sort documents by topic from a sparse TF-IDF matrix and three labels a topic.

The documents are the docstrings of three SciPy packages, so nothing is downloaded.
"""

import inspect

import matplotlib.pyplot as plt
import numpy as np
from scipy import linalg, optimize, signal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import cksl
from cksl.model_selection import hide_labels

texts, topics = [], []
for package in (linalg, optimize, signal):
    for _, function in inspect.getmembers(package, inspect.isfunction):
        # The notes hold boilerplate, and the examples name the package.
        texts.append((function.__doc__ or "").partition("Notes")[0].partition("Examples")[0])
        topics.append(package.__name__)
topics = np.array(topics)

vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
X = vectorizer.fit_transform(texts)  # sparse, and it stays so
y = hide_labels(topics, per_class=3)
unknown = y == -1
print(f"{X.shape[0]} documents, {X.shape[1]:,} words, {(~unknown).sum()} labels")

model = cksl.AutoClassifier().fit(X, y)
linear = cksl.QLDSClassifier().fit(X, y)
supervised = LogisticRegression().fit(X[~unknown], topics[~unknown])
for fitted in (model, linear, supervised):
    print(f"  {type(fitted).__name__:<20}{fitted.score(X[unknown], topics[unknown]):.1%}")

question = "Design a lowpass filter with this cutoff frequency"
print(f"{question!r} -> {model.predict(vectorizer.transform([question]))[0]}")

words = vectorizer.get_feature_names_out()
figure, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
for ax, topic, weights in zip(axes, linear.classes_, linear.coef_, strict=True):
    top = np.argsort(weights)[-8:]
    ax.barh(words[top], weights[top])
    ax.set(title=topic, xlabel="weight in coef_")
plt.show()
