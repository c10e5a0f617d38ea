"""Queries on a trained model."""
