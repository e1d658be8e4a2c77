"""Jinja's rendering of a string, done by Sylvite."""

from __future__ import annotations

from typing import Any

from salt.exceptions import SaltRenderError
from sylvite.wire import ask

__all__ = ["Template", "TemplateError", "Undefined"]


class TemplateError(Exception):
    pass


class Undefined:
    """Modules test their arguments against it. Sylvite's templates never pass one."""


class Template:
    def __init__(self, source: str, keep_trailing_newline: bool = False) -> None:
        self.source, self.keep_trailing_newline = source, keep_trailing_newline

    def render(self, *args: Any, **kwargs: Any) -> str:
        drops_newline = self.source.endswith("\n") and not self.keep_trailing_newline
        try:
            text = str(ask("jinja", text=self.source, variables=dict(*args, **kwargs)))
        except SaltRenderError as error:
            raise TemplateError(str(error)) from None
        return text[:-1] if drops_newline and text.endswith("\n") else text
