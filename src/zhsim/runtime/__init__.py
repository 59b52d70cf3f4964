"""Loads, runs, exports and publishes models. The names in __init__.pyi import torch only when they are used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
