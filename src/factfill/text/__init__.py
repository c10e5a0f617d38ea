"""Text to tokens, linked entities, mentions and embeddings."""
