"""The public functions: argument validation and public spellings."""
