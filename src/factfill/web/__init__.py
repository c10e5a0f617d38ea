"""The review page and its HTTP API: a thin layer over the Python API."""
