"""First-stage retrieval: the candidates of one query, and of the whole graph."""
