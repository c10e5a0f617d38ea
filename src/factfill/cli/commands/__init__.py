"""The commands. Each forwards its options to one API function and prints the result.

A command's parameter names are its option names, and its docstring is its help text.
"""
