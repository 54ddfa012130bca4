"""Copying qenc's own source, so that an exported script computes by the very same code.

A function is copied with all that it names. An object is copied with only the methods and
attributes that are used, so a model comes without its training. Nothing here knows any one encoding
or model: what is written with NumPy and the standard library can be copied.
"""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from qenc_cli.engine.expressions import Formulas

_PACKAGE = "qenc_cli"
_LIBRARIES = {"numpy", "qiskit", *sys.stdlib_module_names}
_WIDTH = 100
Chain = tuple[str, ...]


class Uncopyable(Exception):
    """Its message names what a script with only Qiskit and NumPy cannot have."""


@dataclass
class _Copy:
    """The parts of an object that are used."""

    attributes: dict[str, Any] = field(default_factory=dict)
    methods: dict[str, FunctionType] = field(default_factory=dict)


def _is_ours(thing: Any) -> bool:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    return str(name).partition(".")[0] == _PACKAGE


@cache
def _statements(module: ModuleType) -> dict[str, tuple[ast.stmt, str]]:
    """The top-level statement that binds each name, and its text."""
    text = inspect.getsource(module)
    lines = text.splitlines()
    statements: dict[str, tuple[ast.stmt, str]] = {}
    for node in ast.parse(text).body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.asname or alias.name for alias in node.names]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        else:
            stored = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            names = [part.id for part in stored if isinstance(part.ctx, ast.Store)][:1]
        statements |= dict.fromkeys(names, (node, "\n".join(lines[first - 1 : node.end_lineno])))
    return statements


def _chain(node: ast.AST) -> Chain:
    """Of `a.b.c`, those three names; of anything else, none."""
    if isinstance(node, ast.Attribute):
        return (*start, node.attr) if (start := _chain(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def _executed(node: ast.AST) -> Iterator[ast.AST]:
    """Its nodes, but for those of annotations."""
    yield node
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in ("annotation", "returns"):
                yield from _executed(child)


def _without_checks(text: str) -> str:
    """A model's checks of its own state have passed by now, and would only lengthen the script."""
    lines: list[str | None] = list(text.splitlines())
    for node in ast.parse(text).body[0].body[:-1]:  # type: ignore[attr-defined]
        is_guard = isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise)
        if isinstance(node, ast.Assert) or (is_guard and not node.orelse):
            lines[node.lineno - 1 : node.end_lineno] = [None] * (node.end_lineno - node.lineno + 1)
    return "\n".join(line for line in lines if line is not None)


def _bracketed(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= _WIDTH - 30 and "\n" not in line:
        return line
    if all(re.fullmatch(r"[-\d.e]+", item) for item in items):
        body = textwrap.fill(", ".join(items), _WIDTH - 20)
    else:
        body = "\n".join(f"{item}," for item in items)
    return f"{opening}\n{textwrap.indent(body, '    ')}\n{closing}"


class Script:
    """Gathers source. `stand_ins` take the place of functions of the same names."""

    def __init__(self, stand_ins: Iterable[Callable[..., Any]], reserved: Iterable[str]) -> None:
        self._stand_ins = {function.__name__: function for function in stand_ins}
        self._reserved = set(reserved)
        self._names: dict[object, str] = {}
        self._copies: dict[int, _Copy] = {}
        self._imports = {"import numpy as np", "from types import SimpleNamespace"}
        self._definitions: dict[str, str] = {}
        self._constants: list[str] = []

    def text(self, docstring: str, ending: str) -> str:
        """Functions stand in the order of their first mention."""
        imports = sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        parts = [
            f'"""{docstring}"""\n\nfrom __future__ import annotations\n\n' + "\n".join(imports),
            "\n".join(self._constants),
            *self._definitions.values(),
            ending,
        ]
        return "\n\n\n".join(filter(None, parts)) + "\n"

    def heading(self, title: str) -> None:
        self._definitions[title] = f"# {title} ".ljust(_WIDTH, "-")

    def assign(self, name: str, value: Any) -> None:
        """Set a reserved name, below all that the value needs."""
        expression = self.expression(value)
        self._definitions[name] = f"{name} = {expression}"

    def _new_name(self, key: object, wanted: str, module: str) -> str:
        name = wanted
        while name in self._definitions or name in self._reserved:
            name = f"{name}_{module.rpartition('.')[2]}"
        self._names[key] = name
        self._definitions[name] = ""
        return name

    def function(self, function: Callable[..., Any]) -> str:
        """Copy a function of qenc's, and return its name in the script."""
        module = sys.modules[function.__module__]
        if not _is_ours(module) or getattr(module, function.__name__, None) is not function:
            raise Uncopyable(f"the Python function `{function.__qualname__}`")
        return self._global(module, function.__name__)

    def _global(self, module: ModuleType, name: str) -> str:
        if (stand_in := self._stand_ins.get(name)) and stand_in.__module__ != module.__name__:
            return self.function(stand_in)
        if name in self._reserved:
            return name
        if (module, name) in self._names:
            return self._names[module, name]
        node, text = _statements(module)[name]
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._imported(node, name)
        copied = self._new_name((module, name), name, module.__name__)
        text = re.sub(rf"\b{name}\b", copied, self._linked(text, module, name), count=1)
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            self._definitions[copied] = text
        else:
            self._constants.append(text)
        return copied

    def _imported(self, node: ast.Import | ast.ImportFrom, name: str) -> str:
        alias = next(alias for alias in node.names if name == (alias.asname or alias.name))
        home = getattr(node, "module", None) or alias.name
        if home.partition(".")[0] == _PACKAGE:
            return self._global(sys.modules[home], alias.name)
        if home.partition(".")[0] not in _LIBRARIES:
            raise Uncopyable(f"`{alias.name}` of {home}")
        start = f"from {home} import" if isinstance(node, ast.ImportFrom) else "import"
        self._imports.add(f"{start} {ast.unparse(alias)}")
        return name

    def _linked(self, text: str, module: ModuleType, defined: str = "") -> str:
        """The text with each global that it names copied, and called as in the script."""
        nodes = list(_executed(ast.parse(text)))
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        edits = []
        for node in nodes:
            chain = _chain(node)
            if not chain or chain[0] in local or chain[0] not in _statements(module):
                continue
            thing = getattr(module, chain[0])
            is_our_module = isinstance(thing, ModuleType) and _is_ours(thing)
            if len(chain) == 1 + is_our_module:
                assert isinstance(node, ast.expr)
                name = self._global(thing if is_our_module else module, chain[-1])
                if name in local - {defined}:
                    raise Uncopyable(f"`{'.'.join(chain)}`, whose name is taken")
                edits.append((node.lineno - 1, node.col_offset, node.end_col_offset, name))
        lines = text.encode().splitlines()
        for line, start, end, name in sorted(edits, reverse=True):
            lines[line] = lines[line][:start] + name.encode() + lines[line][end:]
        return b"\n".join(lines).decode()

    def use(self, thing: Any, chain: Chain) -> None:
        """Note that the script takes these attributes of an object, each of the one before."""
        if not chain or isinstance(thing, str | tuple | list | dict | np.ndarray) or thing is None:
            return
        copy = self._copies.setdefault(id(thing), _Copy())
        name = chain[0]
        if name not in copy.attributes and name not in copy.methods:
            value = getattr(thing, name)
            if isinstance(value, MethodType) and value.__self__ is thing:
                copy.methods[name] = value.__func__  # type: ignore[assignment]
                self._use_all_of(thing, copy.methods[name])
            else:
                copy.attributes[name] = value
        if name in copy.attributes:
            self.use(copy.attributes[name], chain[1:])

    def _use_all_of(self, thing: Any, method: FunctionType) -> None:
        if not _is_ours(method):
            raise Uncopyable(f"the method `{method.__qualname__}`")
        chains = list(map(_chain, _executed(ast.parse(self._source(method)))))
        for chain in chains:
            if chain[:1] == ("self",):
                self.use(thing, chain[1:])
        if overridden := self._overridden(type(thing), method):
            self._use_all_of(thing, overridden)
        # Objects in a list are reached through a variable, as in `block.values`.
        for member in _members(list(self._copies[id(thing)].attributes.values())):
            for chain in chains:
                if len(chain) > 1 and chain[0] != "self" and hasattr(member, chain[1]):
                    self.use(member, chain[1:])

    @staticmethod
    def _source(method: FunctionType) -> str:
        return _without_checks(textwrap.dedent(inspect.getsource(method)))

    def _overridden(self, kind: type, method: FunctionType) -> FunctionType | None:
        """The method that this one calls through `super`, if it does."""
        if "super()" not in self._source(method):
            return None
        versions = [vars(base).get(method.__name__) for base in kind.__mro__]
        return next(filter(None, versions[versions.index(method) + 1 :]), None)

    def _class(self, kind: type, methods: tuple[FunctionType, ...]) -> str:
        if not methods:
            return "SimpleNamespace"
        if (kind, methods) not in self._names:
            name = self._new_name((kind, methods), kind.__name__, kind.__module__)
            inherited = filter(None, (self._overridden(kind, method) for method in methods))
            base = self._class(kind, tuple(inherited))
            bodies = [self._linked(self._source(m), sys.modules[m.__module__]) for m in methods]
            body = textwrap.indent("\n\n".join(bodies), "    ")
            # After its base.
            del self._definitions[name]
            self._definitions[name] = f"class {name}({base}):\n{body}"
        return self._names[kind, methods]

    def expression(self, value: Any) -> str:
        """Source that evaluates to the value, or to the parts of it that are in `use`."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return f"float('{value}')"
        if value is None or type(value) in (bool, int, float, str, range):
            return repr(value)
        if isinstance(value, np.ndarray):
            return f"np.array({self.expression(value.tolist())}, {value.dtype.str!r})"
        if isinstance(value, list | tuple):
            items = list(map(self.expression, value))
            if isinstance(value, list):
                return _bracketed("[", items, "]")
            return f"({items[0]},)" if len(items) == 1 else _bracketed("(", items, ")")
        if isinstance(value, dict):
            items = [f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items()]
            return _bracketed("{", items, "}")
        if isinstance(value, partial):
            self._imports.add("from functools import partial")
            items = list(map(self.expression, (value.func, *value.args)))
            return _bracketed("partial(", items + self._keywords(value.keywords), ")")
        if isinstance(value, np.ufunc) and hasattr(np, value.__name__):
            return f"np.{value.__name__}"
        if isinstance(value, FunctionType):
            return self.function(value)
        if isinstance(value, Formulas):
            return _bracketed("lambda x: np.column_stack([", value.in_numpy(), "])")
        if callable(value) and id(value) not in self._copies:
            raise Uncopyable(f"the Python function `{getattr(value, '__name__', value)}`")
        copy = self._copies.get(id(value), _Copy())
        kind = self._class(type(value), tuple(copy.methods.values()))
        return _bracketed(f"{kind}(", self._keywords(copy.attributes), ")")

    def _keywords(self, values: Mapping[str, Any]) -> list[str]:
        return [f"{name}={self.expression(value)}" for name, value in values.items()]


def _members(values: Iterable[Any], is_nested: bool = False) -> Iterator[Any]:
    """qenc's objects within the lists and tuples among these values."""
    for value in values:
        if isinstance(value, list | tuple):
            yield from _members(value, is_nested=True)
        elif is_nested and _is_ours(type(value)):
            yield value
