"""Compare fairness methods for binary classification under one protocol."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, as pandas and torch take seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
