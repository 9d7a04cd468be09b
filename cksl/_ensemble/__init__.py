"""The numerics of ``AutoClassifier``: several views of the rows, weighed by how well they predict.

``spaces`` places the rows, ``views`` turns each space into covariances between rows, ``groups``
bounds the cost of many labels, ``candidates`` regresses the labels on each covariance and weighs
the results, and ``fit`` runs the four in turn.
"""
