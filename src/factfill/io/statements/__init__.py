"""Conversion of parsed RDF statements, in any syntax, to the facts that they assert."""
