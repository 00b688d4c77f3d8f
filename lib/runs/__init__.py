"""The cache, run records and the execution of notebooks."""
