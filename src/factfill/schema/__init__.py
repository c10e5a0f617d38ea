"""Constraints that rule triples out."""
