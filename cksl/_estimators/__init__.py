"""The scikit-learn estimators. They validate, choose and delegate, and hold no numerics.

To add one, subclass ``base.Classifier``, write its hooks, and list it in ``cksl/__init__.py``.
"""
