"""Compilation, threads and numeric primitives. Nothing here knows about graphs."""
