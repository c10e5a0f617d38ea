"""Tables of relation names and descriptions."""

RELATION_COLUMNS = ("id", "name", "description")
