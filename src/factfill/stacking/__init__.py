"""Second-stage models, which are fitted on the features of held-out triples."""
