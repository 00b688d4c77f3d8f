"""One module for each chapter's experiment: a `Settings` class and `run(settings)`, a tidy frame."""
