from table_scorer import QUERY_TRIPLES, make_tied_scorer

from factfill.graph.triples import TAIL
from factfill.scoring.tiling import score_in_tiles


def test_score_in_tiles_deduplicates_queries_and_bounds_tile_size(monkeypatch):
    monkeypatch.setattr("factfill.scoring.tiling.TILE_SIZE", 3)
    tiles = score_in_tiles(make_tied_scorer(), TAIL, QUERY_TRIPLES, lambda tile: tile, 1)
    assert max(tile.scores.size for tile in tiles) <= 16 * 3
    assert sum(len(tile.scores) for tile in tiles) == len({(h, r) for h, r, _ in QUERY_TRIPLES})
