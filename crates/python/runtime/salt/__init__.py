"""The parts of Salt's Python interface that custom modules use, as Sylvite provides them."""
