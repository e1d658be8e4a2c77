"""The release of Salt whose behaviour Sylvite follows."""

from sylvite.dunders import GRAINS

__version__: str = GRAINS["saltversion"]
__version_info__ = tuple(GRAINS["saltversioninfo"])
