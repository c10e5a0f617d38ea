"""Knowledge graph embeddings: models, hyperparameters and training."""
