"""Calling the functions that administer the master's keys."""

from salt.runner import RunnerClient


class WheelClient(RunnerClient):
    folder = "wheel"


Wheel = WheelClient
