"""Consensus feature selection for small, wide tables.

The public names are in `__init__.pyi`. They are imported on first use, so this import is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
