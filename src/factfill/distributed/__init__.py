"""Training and scoring on a Ray cluster, with the entity table split into shards."""
