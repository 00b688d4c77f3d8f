"""Notebooks run at `smoke` size from an empty cache. They use real data if RECBOOK_DATA is set."""

import os
import tempfile

from lib.runs.cache import cache_dir
from lib.runs.pools import anchor_environment


def pytest_configure(config):
    config.option.nbval_current_env = True  # and not a kernel of the user's own that is named python3
    if hasattr(config, "workerinput"):  # xdist's workers inherit the environment, and so share one cache
        return
    cache = tempfile.TemporaryDirectory(prefix="recbook-")
    config.add_cleanup(cache.cleanup)
    os.environ["RECBOOK_USUAL_CACHE"] = str(cache_dir())  # for benchmarks that start from cached features
    os.environ.update(RECBOOK_PROFILE="smoke", RECBOOK_CACHE=cache.name, TQDM_DISABLE="1")
    anchor_environment()
