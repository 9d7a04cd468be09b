"""What a model can say of itself, if it has predicted its labels from each other."""

from cksl._estimators.base import Classifier


class EstimatesAccuracy(Classifier):
    """A classifier whose fit holds labels out."""

    def estimate_accuracy(self) -> tuple[float, float, float]:
        """Estimate the accuracy on the unlabeled rows, without a test set.

        It starts from the model's confidence on those rows, and corrects that by predicting each
        label from the others. The labels need not be a random sample, and some may be wrong. Rows
        of classes that have no label yet count as mistakes.

        Returns
        -------
        estimate, low, high : float
            The estimate and a 90% interval.

        Notes
        -----
        It is the accuracy before ``class_weight``, which trades accuracy for the weighted classes.
        With a handful of labels it mostly says how clear the clusters are, and is too high where
        those are not the classes.
        """
        self._check_fitted()
        if not hasattr(self, "_accuracy"):
            raise ValueError(
                "This model has no estimate of its accuracy. Labels are held out only while a "
                "parameter is chosen: fit it with alpha, alpha_l or alpha_u left at 'auto'."
            )
        return self._accuracy
