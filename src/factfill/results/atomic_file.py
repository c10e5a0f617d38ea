"""Validation of an output path, and atomic replacement of the file."""

import os
import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import polars as pl

from factfill.errors import FactfillError
from factfill.io.files import STANDARD_INPUT, FilePath, split_sheet_name
from factfill.storage.model_directory import is_model_file


def check_output_path(
    path: FilePath, formats: Collection[str], input_paths: Iterable[FilePath] = ()
) -> str:
    """Return the format of `path`, which is its lowercased extension without the dot.

    Raises:
        FactfillError: If the format is not in `formats`, or `path` is not writable, belongs to a
            saved model, or is the same file as one of `input_paths`.
    """
    format = Path(path).suffix.lower().removeprefix(".")
    target = _resolve_path(path)
    if format not in formats:
        extensions = ", ".join(f".{name}" for name in formats)
        raise FactfillError(
            f"cannot infer the format of {path}; use one of the extensions {extensions}"
        )
    if not os.access(target.parent, os.W_OK | os.X_OK) or not target.parent.is_dir():
        raise FactfillError(
            f"cannot write {path}: {target.parent} is not a writable directory; "
            "create it or choose another"
        )
    if os.access(target, os.F_OK) and not (target.is_file() and os.access(target, os.W_OK)):
        raise FactfillError(
            f"cannot write {path}: it is a directory or read-only; choose another path"
        )
    if is_model_file(target):
        raise FactfillError(f"cannot write {path} among a model's own files; choose another path")
    for input_path in input_paths:
        if _is_same_file(target, input_path):
            raise FactfillError(f"`out` would replace the input, {input_path}; choose another path")
    return format


@contextmanager
def open_atomic(path: FilePath) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces `path` on success, so no partial file is visible."""
    target = _resolve_path(path)
    temporary_path = target.with_name(f".factfill-{secrets.token_hex(6)}.partial")
    try:
        with temporary_path.open("xb") as file:
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FactfillError(f"cannot write {path}: {cause}; choose another path") from None
    finally:
        temporary_path.unlink(missing_ok=True)


def _resolve_path(path: FilePath) -> Path:
    """Follow symbolic links, so that a write replaces the target and keeps the link."""
    return Path(os.path.realpath(Path(path).expanduser()))


def _is_same_file(target: Path, input_path: FilePath) -> bool:
    """Compare inodes. `input_path` may be a link, a workbook sheet or redirected standard input."""
    path, _ = split_sheet_name(input_path)
    with suppress(OSError):
        input_stat = os.fstat(0) if str(path) == STANDARD_INPUT else Path(path).expanduser().stat()
        return os.path.samestat(input_stat, target.stat())
    return False
