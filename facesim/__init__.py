"""Face verification and identification at an error rate that you choose. What `__init__.pyi` exports stays."""

import lazy_loader

from facesim.version import VERSION

__version__ = VERSION
# Each name is loaded on first use, so that `facesim --help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
