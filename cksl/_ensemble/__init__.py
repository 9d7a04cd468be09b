"""The numerics of ``AutoClassifier``: several views of the rows, weighed by how well they predict.

``spaces`` places the rows, and ``build`` makes ``views`` of them, each a ``kernel_view`` or a
``graph_view``: a few covariances between rows. ``groups`` bounds the cost of many labels,
``candidates`` regresses the labels on each covariance and weighs the results, and ``fit`` adds
them up.
"""
