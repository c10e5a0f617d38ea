"""The exceptions that users are meant to see.

Errors and log messages name a parameter by its Python keyword in backticks, such as `time_budget`
or `probabilities=False`. The command line rewrites these as its options.
"""


class FactfillError(Exception):
    """An error that the user can fix. The message gives the cause and the fix."""


class ClusterDataLossError(FactfillError):
    """A cluster lost an object or a node, and its retries could not recompute it."""
