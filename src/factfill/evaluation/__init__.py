"""Evaluation protocols and their reports. Nothing here fits a model."""
