"""The common uses of libraries that Salt always brought, for hosts that lack them."""
