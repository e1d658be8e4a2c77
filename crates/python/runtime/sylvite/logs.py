"""Sends what modules log to Sylvite's log."""

from __future__ import annotations

import logging
from typing import Any

from sylvite.wire import WIRE

PROFILE, TRACE, GARBAGE = 15, 5, 1


class Logger(logging.Logger):
    """Salt's loggers have three more levels, and take one more argument."""

    def profile(self, message: object, *args: object, **options: Any) -> None:
        self.log(PROFILE, message, *args, **options)

    def trace(self, message: object, *args: object, **options: Any) -> None:
        self.log(TRACE, message, *args, **options)

    def garbage(self, message: object, *args: object, **options: Any) -> None:
        self.log(GARBAGE, message, *args, **options)

    def _log(self, *args: Any, **options: Any) -> None:
        options.pop("once", None)
        level = options.pop("exc_info_on_loglevel", None)
        if isinstance(level, int) and self.isEnabledFor(level):
            options["exc_info"] = True
        super()._log(*args, **options)


class Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            WIRE.send({"log": self.format(record), "level": record.levelno})
        except Exception:
            self.handleError(record)


def start(level: int) -> None:
    logging.setLoggerClass(Logger)
    for name, number in (("PROFILE", PROFILE), ("TRACE", TRACE), ("GARBAGE", GARBAGE)):
        logging.addLevelName(number, name)
        setattr(logging, name, number)
    logging.basicConfig(level=level, handlers=[Handler()], format="%(message)s")
