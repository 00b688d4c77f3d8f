"""The library behind recbook. `book/manual/library.md` is its map."""

import os
import warnings

from lib.stock import watch_imports

# By default torch's idle threads spin for so long that two runs on the same cores slow each other tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
# Other packages' bars look for widgets in a notebook. Ours go to the terminal, and need none.
warnings.filterwarnings("ignore", "IProgress not found")
watch_imports()
