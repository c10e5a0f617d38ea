"""The built-in geography data set, and the experiment that `factfill demo` runs on it."""
