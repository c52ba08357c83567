"""The command line, which parses flags, calls a job and prints its result.

Each command is a module with `add_arguments` and `run`, whose one-line docstring is its --help
text. It imports heavy libraries only when it runs, so that --help starts without JAX.
"""
