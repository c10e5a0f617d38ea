"""The on-disk cache of compiled kernels: one self-validating file per key, and no shared index.

A file is written by atomic rename and starts with a checksum of its key and payload. A truncated,
corrupt or misnamed file is therefore a cache miss, and concurrent writers need no lock.
"""

import functools
import hashlib
import os
import re
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_MAX_UNUSED_SECONDS = 30 * 24 * 3600
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_SOURCE_HASH_PATTERN = re.compile(r"[0-9a-f]{16}")


class KernelCache:
    """The entries for one version of the source, in a subdirectory of `root` named by its hash.

    The hash covers every file under `source_directory`, because a kernel embeds constants and
    inline functions from any module. I/O errors are ignored: they only cost a recompilation.
    """

    def __init__(self, root: Path, source_directory: Path) -> None:
        self._source_directory = source_directory
        self.directory = root / _hash_sources(source_directory)
        with suppress(OSError):
            self.directory.mkdir(parents=True, exist_ok=True)
            self.directory.touch()  # the modification time records the last use
            _remove_unused_directories(root)

    def read(self, key: str) -> bytes | None:
        """Return the payload stored under `key`, or None if it is absent or invalid."""
        with suppress(OSError):
            content = self._get_path(key).read_bytes()
            payload = content[_CHECKSUM_SIZE:]
            if content[:_CHECKSUM_SIZE] == _compute_checksum(key, payload):
                return payload
        return None

    def write(self, key: str, payload: bytes) -> None:
        """Store `payload` under `key`, unless the source has changed since it was hashed."""
        temporary_path = self.directory / f"{secrets.token_hex(8)}.tmp"
        with suppress(OSError):
            if _hash_sources(self._source_directory) != self.directory.name:
                return  # modules are imported lazily, so `payload` may come from either version
            self.directory.mkdir(parents=True, exist_ok=True)
            try:
                temporary_path.write_bytes(_compute_checksum(key, payload) + payload)
                temporary_path.replace(self._get_path(key))
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, key: str) -> Path:
        return self.directory / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


@functools.cache
def get_kernel_cache() -> KernelCache:
    """Return this package's cache. It is not beside the source, which may be read-only."""
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("factfill")
    return KernelCache(Path(root, "kernels"), _PACKAGE_DIRECTORY)


def _hash_sources(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(map(str, directory.rglob("*.py"))):
        with suppress(FileNotFoundError), open(path, "rb") as file:  # noqa: PTH123
            digest.update(path.removeprefix(str(directory)).encode() + b"\0" + file.read() + b"\0")
    return digest.hexdigest()[:16]


def _compute_checksum(key: str, payload: bytes) -> bytes:
    digest = hashlib.sha256(key.encode() + b"\0")
    digest.update(payload)
    return digest.digest()


def _remove_unused_directories(root: Path) -> None:
    """Delete the caches of source versions that no process has used for 30 days."""
    min_time = time.time() - _MAX_UNUSED_SECONDS
    for path in root.iterdir():
        if _SOURCE_HASH_PATTERN.fullmatch(path.name) and path.stat().st_mtime < min_time:
            shutil.rmtree(path, ignore_errors=True)
