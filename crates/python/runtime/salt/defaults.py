"""Constants."""

DEFAULT_TARGET_DELIM = ":"
# A default that no caller can pass.
NOT_SET = object()
