"""Fleet scenarios: `harness` starts the daemons, and every other module covers one topic."""

from importlib import import_module
from pkgutil import iter_modules

from .harness import SCENARIOS

__all__ = ["SCENARIOS"]

for topic in iter_modules(__path__):
    import_module(f".{topic.name}", __name__)
