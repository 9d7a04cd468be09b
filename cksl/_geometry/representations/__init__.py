"""Turn a table into an operator, and an operator's solution into a predictor of new rows.

To add a representation, subclass ``base.Representation`` and give it a branch in ``choose``.
"""
