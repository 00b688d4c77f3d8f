"""The library behind recbook. `book/manual/library.md` is its map."""
