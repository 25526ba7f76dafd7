"""Cooperative card games as Gymnasium and PettingZoo environments. Importing registers them."""

import lazy_loader

from . import registration

__version__ = "0.3.0"

registration.register_games()

# The names of `__init__.pyi` load on first use, so that importing the package does not load Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
