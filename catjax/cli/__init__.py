"""The command line, which parses flags, calls a job and prints its result.

Each command is a function under `@command`, which lists its flags. It imports heavy libraries only
when it runs, so that --help starts without JAX.
"""
