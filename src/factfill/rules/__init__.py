"""Path rules: mining them from the graph, and grounding them to score and explain triples."""
