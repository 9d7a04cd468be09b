"""Estimate the accuracy on the unlabeled rows, and a 90% interval for it.

The start is the mean confidence on those rows, less any shortfall of the held-out labels' hits
from their own confidence. That needs no random sample: hard labels are less sure as well as less
right. A surplus of hits is left out, as it does not carry over to the rows. The estimate and the
ends of the interval each add fitted multiples of a few traits, and are then cut by the share of the
classes that have no label yet.
"""

import math

import numpy as np

from cksl._inference import defaults
from cksl._inference.calibration import Calibration
from cksl._inference.decision import Decision
from cksl._inference.score_sample import ScoreSample
from cksl._types import Array

_LEAST_UNSEEN = 0.7  # of the estimate of the unseen classes' share, for the top of the interval
_AVOIDANCE = (1, 2.2)  # in standard errors: from labels that seem random to those that are picked
_GAP = 0.003  # the doubt of clusters that have a wide gap between them
_MANY_ALONE = 0.4  # one label of each class and as many at random leave half this share alone
_LONG_TAIL = (2, 4)  # the label counts' variance over their mean; at most 1 if classes are alike
_FEW_ALONE = (4, 8)  # classes with one label: from a few rare ones to the start of a tail
_APART = 0.03  # the doubt of clusters that vouch for the classes
_HARDER = 0.1  # labels that are this much less sure than the rows were not drawn at random
_MOST_WRONG = 0.25  # of the labels; with more sure misses, the model is just weak
_IMPURE = (0.28, 0.4)  # shares of errors: from what careless labels explain to what they do not
_LEAST_VARIANCE = 0.003  # of a hit, however sure the model is
PRIOR_LABELS = 20  # the confidence counts as this many held-out labels


def accuracy_traits(calibration: Calibration, decision: Decision) -> tuple[float, dict[str, float]]:
    """The starting estimate among the labeled classes, and the traits that say how it may err."""
    sample, counts = calibration.sample, calibration.sample.counts
    (scores, weights), (held_out, codes, _) = sample.population, sample.held_out
    probabilities = decision.probabilities(scores)
    top = probabilities.max(axis=1)
    confidence = min(float(weights @ top), 1)

    stands_for = sample.label_weights(probabilities, calibration.typical)
    n = 1 / (stands_for @ stands_for) if stands_for.any() else 0
    predicted = decision.probabilities(held_out)
    sure, hits = predicted.max(axis=1), predicted.argmax(axis=1) == codes
    trust = n / (n + PRIOR_LABELS)
    # The correction is one of log-odds, which moves sure rows less than it does hard labels.
    of_rows, of_labels = weights @ (top * (1 - top)), stands_for @ (sure * (1 - sure))
    leeway = min((of_rows + _LEAST_VARIANCE) / (of_labels + _LEAST_VARIANCE), 1)
    shortfall = trust * leeway * float(stands_for @ (sure - hits))
    start = confidence - min(max(shortfall, 0), confidence)

    # Overlap is missed where the model is unsure. A wrong label is missed however sure it is.
    sure_misses = float(np.mean(~hits[sure >= np.median(sure)])) if len(codes) else 0
    anywhere = min(sure_misses / (np.sum(~hits) / max(len(hits), 1) + 0.02), 1)
    # Labels that were picked for being hard are missed for that reason.
    harder = trust * (confidence - stands_for @ sure)
    typical = math.exp(-((max(harder, 0) / _HARDER) ** 2))
    apart, errors = math.exp(-calibration.mixture.doubt / _APART), 1 - start
    # If a share of the labels went to other classes at random, the true accuracy is this much more.
    wrong, chance = min(sure_misses, errors, _MOST_WRONG), 1 / len(counts)
    flipped = wrong * max(start - chance, 0) / (1 - chance - wrong)
    # Clusters that are clear but impure look the same, and are the likelier cause of many errors.
    careless = trust * errors * float(np.interp(errors, _IMPURE, (1, 0)))
    return start, {
        "sampling": math.sqrt((start * errors + 1 / (n + 10)) / (n + 5)),
        "few_labels": (1 - trust) * math.sqrt(start * errors) * 2 / len(counts),
        "few_rows": math.sqrt((start * errors + 0.01) / len(scores)),
        "unsure": (1 - trust) * errors,
        "picked": min(max(calibration.traits["hard"], 0), 2) * math.sqrt(start * errors),
        "gap": careless * math.exp(-calibration.mixture.doubt / _GAP),
        "separated": trust * max(calibration.traits["separation"], 0) * errors,
        "flipped": trust * typical * flipped,
        "mislabeled": careless * typical * apart * anywhere,
        # Labels that lie in clumps predict each other better than they do the other rows.
        "clumped": calibration.traits["apart"] ** 2 * max(start - 0.5 / len(counts), 0),
    }


def estimate_accuracy(calibration: Calibration, decision: Decision) -> tuple[float, float, float]:
    """The estimate, and the ends of its interval."""
    start, traits = accuracy_traits(calibration, decision)
    found = {end: start + step for end, step in defaults.settings("accuracy", traits).items()}
    low, estimate, high = (float(min(max(value, 0), 1)) for value in sorted(found.values()))
    unseen, likely = unseen_share(calibration.sample, calibration.prior)
    return (
        estimate * (1 - likely * unseen),
        low * (1 - unseen),
        high * (1 - _LEAST_UNSEEN * likely * unseen),
    )


def unseen_share(sample: ScoreSample, prior: Array | None) -> tuple[float, float]:
    """The share of the rows whose class has no label yet, and how far to believe it.

    Good and Turing's estimate is the share of the labels that are alone in their class. It holds
    for a random sample. Labels that were picked one to a class avoid each other, and leave no class
    unseen however many are alone. Users who know their classes also see that each gets a label, so
    a few that are alone say little, unless the counts have a long tail.
    """
    alone, total = np.count_nonzero(sample.counts == 1), sample.counts.sum()
    if alone == total or prior is not None:  # which names every class
        return 0, 0
    placement = sample.placement
    likely = 0 if placement is None else float(np.interp(placement.avoidance, _AVOIDANCE, (1, 0)))
    long_tail = float(np.interp(sample.counts.var() / sample.counts.mean(), _LONG_TAIL, (0, 1)))
    long_tail *= float(np.interp(alone, _FEW_ALONE, (0, 1)))
    many = min(alone / total / _MANY_ALONE, 1) ** 2
    return max(alone - 1, 0) / total, likely * max(many, long_tail)
