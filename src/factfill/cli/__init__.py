"""The command line: a thin layer over the Python API."""

from factfill.cli.entry_point import main

__all__ = ["main"]
