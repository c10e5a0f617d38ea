"""The in-memory data model: vocabularies, triples, splits and indexes."""
