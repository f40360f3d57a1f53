"""The base model, with no regard to fairness."""

from fairbench import PreProcessor


class Unconstrained(PreProcessor):
    """The base model, with no regard to fairness."""


METHOD = Unconstrained().as_method(revision=1)
