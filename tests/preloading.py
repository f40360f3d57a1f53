"""What the server in forking.py does once, so that no forked process has to."""

import gc
from importlib import import_module

from fairbench.plugins import libraries

OURS = ("api.runs", "running.runner", "running.export", "site.building", "kinds.trainer")
OTHERS = ("forking", "lightgbm", "matplotlib.backends.backend_svg", "sklearn.ensemble")
for name in (*(f"fairbench.{name}" for name in OURS), *OTHERS):
    import_module(name)
libraries.distributions()
gc.freeze()  # a collection would touch every page, and so copy it
