"""The smoothed confidence of a rule."""

SMOOTHING_COUNT = 5
"""Additive smoothing in confidence = support / (pairs + SMOOTHING_COUNT). It keeps the confidence
low for a rule whose body matches only a few entity pairs."""
MIN_SUPPORT = 2
"""A rule with less support is discarded."""
