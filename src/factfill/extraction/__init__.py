"""Relation extraction: from entity-pair mentions to scored triples with provenance."""
