import pytest


@pytest.fixture(params=[1, 40, 1 << 22], ids="tile_size={}".format)
def tile_size(request, monkeypatch):
    monkeypatch.setattr("factfill.scoring.tiling.TILE_SIZE", request.param)
