"""What the server in forking.py does once, so that no forked process has to."""

import gc
from importlib import import_module

from fairbench.plugins import libraries

OURS = ("forking", "fairbench.api", "fairbench.running.runner", "fairbench.site.building", "fairbench.kinds.trainer")
for name in (*OURS, "fairbench.running.export", "lightgbm", "matplotlib.backends.backend_svg", "sklearn.ensemble"):
    import_module(name)
libraries.distributions()
gc.freeze()  # a collection would touch every page, and so copy it
