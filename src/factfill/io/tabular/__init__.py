"""Interpretation of a `RawTable`: header detection, column roles and row validation."""
