"""Turns exceptions into errors for Sylvite, and its errors into exceptions."""

from __future__ import annotations

import traceback
from typing import Any

OWN_FILES = ("<sylvite>", "<frozen importlib")
LONGEST_TRACEBACK = 16_000


class Overdue(BaseException):
    """The call's time is up. `except Exception` in a module must not swallow it."""


class Unfit(TypeError):
    """The arguments do not fit the function that Sylvite called."""


def describe(error: BaseException, module_file: str | None) -> dict[str, Any]:
    kind = _kind(error)
    described = {"kind": kind, "message": _message(error)}
    if kind == "signature":
        return described
    info = getattr(error, "info", None)
    changes = info.get("changes") if kind and isinstance(info, dict) else None
    report = traceback.TracebackException.from_exception(error)
    _hide_runtime(report)
    text = _shortened("".join(report.format()).rstrip())
    return {
        **described,
        **_place(error, report, module_file),
        "traceback": text,
        "changes": changes,
    }


def exception_for(error: dict[str, Any]) -> Exception:
    from salt import exceptions

    if error["kind"] == "execution":
        failure = exceptions.CommandExecutionError(error["message"])
        failure.info = {"changes": error["changes"]} if error["changes"] else None
        return failure
    classes: dict[str, type[Exception]] = {
        "invocation": exceptions.SaltInvocationError,
        "signature": TypeError,
        "unavailable": KeyError,
        "render": exceptions.SaltRenderError,
    }
    return classes[error["kind"]](error["message"])


def _kind(error: BaseException) -> str | None:
    """Only the exceptions with which a module refuses on purpose have one."""
    from salt import exceptions

    if isinstance(error, Unfit):
        return "signature"
    if isinstance(error, exceptions.SaltInvocationError):
        return "invocation"
    deliberate = (exceptions.CommandExecutionError, exceptions.CommandNotFoundError)
    return "execution" if isinstance(error, deliberate) else None


def _message(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"The module tried to exit, with {error.code!r}"
    try:
        return str(error) or type(error).__name__
    except Exception:
        return type(error).__name__


def _shortened(text: str) -> str:
    """An error that passes up through nested calls is quoted again in each."""
    half = LONGEST_TRACEBACK // 2
    return text if len(text) <= LONGEST_TRACEBACK else f"{text[:half]}\n[…]\n{text[-half:]}"


def _hide_runtime(report: traceback.TracebackException | None) -> None:
    while report is not None:
        report.stack[:] = [it for it in report.stack if not it.filename.startswith(OWN_FILES)]
        report = report.__cause__ or report.__context__


def _place(
    error: BaseException, report: traceback.TracebackException, module_file: str | None
) -> dict[str, Any]:
    """The innermost line of the module's own file, or else of the first file that ran."""
    if isinstance(error, SyntaxError) and not report.stack:
        return {"file": error.filename, "line": error.lineno, "source": (error.text or "").rstrip()}
    wanted = module_file or next((it.filename for it in report.stack), None)
    for frame in reversed(report.stack):
        if frame.filename == wanted:
            return {"file": frame.filename, "line": frame.lineno, "source": frame.line}
    return {}
