"""Symmetric n × n matrices, known by their product with a block of vectors.

To add one, subclass ``base.Operator``, write ``product``, and list it in the operator tests.
"""
