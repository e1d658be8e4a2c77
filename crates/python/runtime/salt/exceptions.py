"""The exceptions that modules raise and catch."""

from __future__ import annotations

from typing import Any


class SaltException(Exception):
    def __init__(self, message: object = "") -> None:
        text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
        super().__init__(text)
        self.message = self.strerror = text


class CommandExecutionError(SaltException):
    """The work failed. `info` may hold details, among them the `changes` made before it did."""

    def __init__(self, message: object = "", info: Any = None) -> None:
        self.error, self.info = str(SaltException(message)), info
        super().__init__(self._with(info))
        rest = {k: v for k, v in info.items() if k != "changes"} if isinstance(info, dict) else info
        self.strerror_without_changes = self._with(rest)

    def _with(self, info: Any) -> str:
        if not info:
            return self.error
        stop = " " if self.error.endswith((".", "?", "!")) else ". "
        opening = self.error and self.error + stop
        return f"{opening}Additional info follows:\n\n" + "\n".join(_outline(info))


def _outline(data: Any, indent: str = "") -> list[str]:
    if isinstance(data, dict):
        parts = ([f"{indent}{key}:", *_outline(it, indent + "    ")] for key, it in data.items())
        return [line for part in parts for line in part]
    if isinstance(data, (list, tuple)):
        return [f"{indent}- {item}" for item in data]
    return [indent + line for line in str(data).splitlines()]


class SaltInvocationError(SaltException, TypeError):
    """The arguments make no sense."""


class SaltRenderError(SaltException):
    def __init__(self, message: object = "", line_num: int | None = None, **_: object) -> None:
        super().__init__(message if line_num is None else f"{message}; line {line_num}")
        self.error, self.line_num = message, line_num


class SaltSystemExit(SystemExit):
    def __init__(self, code: int = 0, msg: str | None = None) -> None:
        super().__init__(code)
        self.message = msg


class InvalidKeyError(SaltException, ValueError):
    pass


class CommandNotFoundError(SaltException):
    pass


class MinionError(SaltException):
    pass


class LoaderError(SaltException):
    pass


class PublishError(SaltException):
    pass


class PkgParseError(SaltException):
    pass


class TemplateError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class AuthenticationError(SaltException):
    pass


class AuthorizationError(SaltException):
    pass


class EauthAuthenticationError(SaltException):
    pass


class TokenAuthenticationError(SaltException):
    pass


class SaltCacheError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltClientTimeout(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltDaemonNotRunning(SaltException):
    pass


class SaltDeserializationError(SaltException):
    pass


class SaltMasterError(SaltException):
    pass


class SaltNoMinionsFound(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class SaltValidationError(SaltException):
    pass


class SaltWheelError(SaltException):
    pass


class NotImplemented(SaltException):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class InvalidConfigError(CommandExecutionError):
    pass


class InvalidEntityError(CommandExecutionError):
    pass
