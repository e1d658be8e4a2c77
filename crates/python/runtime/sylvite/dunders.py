"""`__salt__`, `__opts__` and their kin, which follow whichever call is under way."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any, Mapping, MutableMapping, Sequence

from sylvite import job
from sylvite.wire import ask


class Data(MutableMapping[Any, Any]):
    """A dictionary that is fetched when it is used, and sent again only when it has changed."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._entries: dict[Any, Any] = {}

    def value(self) -> dict[Any, Any]:
        if self._name not in job.FRESH:
            fetched = ask(self._name)
            self._entries = self._entries if fetched is None else fetched
            job.FRESH.add(self._name)
        return self._entries

    def __getitem__(self, key: Any) -> Any:
        return self.value()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.value()[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def copy(self) -> dict[Any, Any]:
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return _deepcopy(self.value(), memo)


_deepcopy = copy.deepcopy


class Grains(Data):
    """Reading one grain collects only that one: some take seconds."""

    def __getitem__(self, key: Any) -> Any:
        if self._entries or not isinstance(key, str):
            return super().__getitem__(key)
        for found in ask("grain", name=key):
            return found
        raise KeyError(key)


class Opts(Data):
    """`test` belongs to the call, and a module's own `__opts__` supplies defaults."""

    def value(self) -> dict[Any, Any]:
        entries = super().value()
        entries["test"] = job.frame().test
        return entries

    def __getitem__(self, key: Any) -> Any:
        if key == "test":
            return job.frame().test
        if key in ("grains", "pillar"):
            return (GRAINS if key == "grains" else PILLAR).value()
        return self.value()[key] if key in self.value() else OPTION_DEFAULTS[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        if key == "test":
            job.frame().test = value
        super().__setitem__(key, value)


class Lowstate(Sequence[Any]):
    def __getitem__(self, index: Any) -> Any:
        return ask("lowstate")[index]

    def __iter__(self) -> Iterator[Any]:
        yield from ask("lowstate")

    def __len__(self) -> int:
        return len(ask("lowstate"))


class Functions(Mapping[str, Any]):
    """The functions of one kind by name, as `__salt__["cmd.run"]` or `__salt__.cmd.run`."""

    def __init__(self, folder: str, builtin: bool = False) -> None:
        self._where = {"folder": folder, "builtin": builtin}
        self._assigned: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        found = self._assigned.get(name) or self._find(name)
        if isinstance(found, str):
            raise KeyError(f"{name}: {found}" if found else name)
        return found

    def __setitem__(self, name: str, function: Callable[..., Any]) -> None:
        self._assigned[name] = function

    def __getattr__(self, module: str) -> Any:
        if module.startswith("_"):
            raise AttributeError(module)
        return _Module(self, module)

    def __iter__(self) -> Iterator[str]:
        yield from ask("names", **self._where)

    def __len__(self) -> int:
        return len(ask("names", **self._where))

    def __bool__(self) -> bool:
        return True

    def __deepcopy__(self, memo: object) -> Functions:
        return self

    def value(self) -> Functions:
        return self

    def missing_fun_string(self, name: str) -> str:
        reason = self._find(name)
        return (isinstance(reason, str) and reason) or f"'{name}' is not available."

    def _find(self, name: object) -> Callable[..., Any] | str:
        """The function, or the reason that there is none."""
        found = ask("find", name=name, **self._where) if isinstance(name, str) else {"missing": ""}
        if "missing" in found:
            return str(found["missing"])
        if "file" in found:
            from sylvite import loader

            return loader.load(found["folder"], found["file"]).functions[found["function"]]

        def call(*args: Any, **kwargs: Any) -> Any:
            test = job.frame().is_dry_run or bool(job.frame().test)
            return ask("call", name=name, args=args, kwargs=kwargs, test=test, **self._where)

        call.__name__, call.__doc__ = str(name).partition(".")[2], found.get("doc")
        return call


class _Module:
    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Any:
        try:
            return self._functions[f"{self._name}.{function}"]
        except KeyError as error:
            raise AttributeError(*error.args) from None


class Progress:
    """`__jid_event__`, with which a runner reports on itself."""

    def fire_event(self, data: dict[str, Any], tag: str) -> None:
        ask("progress", tag=tag, data=data)


OPTION_DEFAULTS: dict[Any, Any] = {}
OPTS, GRAINS, PILLAR = Opts("opts"), Grains("grains"), Data("pillar")
SALT, STATES, RUNNERS = Functions("modules"), Functions("states"), Functions("runners")
