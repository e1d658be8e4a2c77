"""Runs custom modules for Sylvite, which is at the other end of a socket."""
