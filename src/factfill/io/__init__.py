"""Conversion of external data to Polars tables."""
