"""The disk cache of sentence embeddings: Parquet shards with the columns `key` and `vector`."""

import logging
import secrets
from pathlib import Path

import platformdirs
import polars as pl

log = logging.getLogger("factfill")


class EncodingCache:
    """The cached embeddings of the encoder that has `encoder_fingerprint`."""

    def __init__(self, encoder_fingerprint: str) -> None:
        root = platformdirs.user_cache_dir("factfill")
        self._directory = Path(root, "encodings", encoder_fingerprint)

    def read_shards(self, keys: pl.Series) -> list[pl.DataFrame]:
        """Return the rows of each readable shard whose `key` is among `keys`."""
        shards = []
        for path in self._directory.glob("*.parquet"):
            try:
                shard = pl.scan_parquet(path, glob=False)
                shards.append(shard.join(keys.to_frame().lazy(), on="key", how="semi").collect())
            except OSError, pl.exceptions.PolarsError:
                continue  # the texts of a corrupt shard are encoded again
        return shards

    def write_shard(self, shard: pl.DataFrame) -> None:
        """Add `shard` atomically. A failure only logs a warning."""
        partial_path = self._directory / f"{secrets.token_hex(8)}.partial"
        try:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            shard.write_parquet(partial_path, compression="uncompressed")
            partial_path.replace(partial_path.with_suffix(".parquet"))
        except OSError, pl.exceptions.PolarsError:
            log.warning(
                f"cannot cache encodings in {self._directory}; the next run recomputes them"
            )
