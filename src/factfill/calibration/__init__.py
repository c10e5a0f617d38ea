"""Probabilities of missing triples, by positive-unlabeled (PU) learning."""
