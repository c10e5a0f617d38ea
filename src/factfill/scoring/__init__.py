"""From any triple scorer to ranks, softmax probabilities and metrics."""
