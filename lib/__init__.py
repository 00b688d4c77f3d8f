"""The library behind recbook. `book/manual/library.md` is its map."""

import os

from lib.stock import watch_imports

# By default torch's idle threads spin for so long that two runs on the same cores slow each other tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
watch_imports()
