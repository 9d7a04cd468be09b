"""The geometry of ``AutoClassifier``: several views of the rows, each a family of covariances.

``spaces`` says how rows are scaled, ``scatter`` finds their principal axes, and ``local_metric``
rescales those. ``build`` lists the views, each a ``kernel`` or a ``graph`` with its ``coarse``
copy. To add one, subclass ``base.View`` and list it in ``build``. ``linked`` adds the views of a
graph that the user gives.
"""
