"""Persistence: model directories, checkpoints and review labels. It knows no model class."""
