"""The numerics of ``AutoClassifier``: several views of the rows, weighed by how well they predict.

``spaces`` says where rows lie, ``scatter`` finds their principal axes, and ``placed`` serves them.
``build`` makes ``views`` of them, each a ``kernel_view`` or a ``graph_view`` with its ``coarse``
copy: a few covariances between rows. ``groups`` bounds the cost of many labels, ``candidates``
regresses the labels on each covariance and weighs the results, and ``fit`` adds them up.
"""
