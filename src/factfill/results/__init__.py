"""Output formats for result tables and embeddings, shared by the API, CLI and server."""
