"""The `py` renderer."""

from __future__ import annotations

import linecache
from types import ModuleType
from typing import Any

from sylvite import dunders, loader


def render(call: dict[str, Any]) -> Any:
    source, about = call["args"][0], call["kwargs"]
    name, context = about["tplfile"], about["context"]
    # Tracebacks name the file as the state tree does, and find its lines here.
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    module = ModuleType(about["sls"] or "template")
    module.__file__ = about["tplpath"] or name
    names = _names(about)
    own = vars(module)
    own.update({**context, "context": context, **names})
    exec(compile(source, name, "exec", dont_inherit=True), own)
    # As in Salt, `salt` is the functions from here on, even if the file imported the package.
    own.update(names)
    if not callable(own.get("run")):
        raise SyntaxError("The file has no function 'run'", (name, 1, 1, source.partition("\n")[0]))
    return own["run"]()


def _names(about: dict[str, Any]) -> dict[str, Any]:
    names = loader.names_for("renderers")
    names.update(salt=dunders.SALT, grains=dunders.GRAINS, pillar=dunders.PILLAR, opts=dunders.OPTS)
    names.update(__env__=about["saltenv"], saltenv=about["saltenv"])
    if about["sls"] is not None:
        names.update(__sls__=about["sls"], sls=about["sls"])
    return names
