"""Training of embedding models in one process."""
