"""All of the Python API has docstrings, which describe every argument and whose examples run."""

import doctest
import inspect
import re
from functools import cached_property

import pytest

import qenc_cli
from qenc_cli.results.predictor import Predictor
from qenc_cli.results.snapshot import Results

PUBLIC = {name: getattr(qenc_cli, name) for name in qenc_cli.__all__}
PUBLIC |= {"Results": Results, "Predictor": Predictor}


def is_ours(function):
    return inspect.isfunction(function) and function.__module__.startswith("qenc_cli.")


def functions_of(public):
    """Those of a class's public methods and properties that qenc defines, by name."""
    members = inspect.getmembers_static(public) if inspect.isclass(public) else []
    functions = {}
    for name, member in members:
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, cached_property):
            member = member.func
        elif isinstance(member, classmethod | staticmethod):
            member = member.__func__
        if is_ours(member) and not name.startswith("_"):
            functions[name] = member
    return functions


def undocumented(function, text):
    """An argument needs an entry under `Args`, or in a docstring without those, a mention."""
    pattern = r"^ +\**{}: \S" if "Args:" in text else "`{}`"
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    return [name for name in names if not re.search(pattern.format(name), text, re.MULTILINE)]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_member_and_argument_is_described(name):
    public = PUBLIC[name]
    call = public.__init__ if inspect.isclass(public) else public
    assert public.__doc__
    if is_ours(call):
        assert undocumented(call, public.__doc__) == []
    for member, function in functions_of(public).items():
        assert function.__doc__, member
        assert undocumented(function, function.__doc__) == [], member


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run_with_only_their_own_imports(name):
    public = PUBLIC[name]
    assert ">>>" in public.__doc__
    for documented in (public, *functions_of(public).values()):
        assert "+SKIP" not in documented.__doc__
        test = doctest.DocTestParser().get_doctest(documented.__doc__, {}, name, None, None)
        assert doctest.DocTestRunner(verbose=False).run(test).failed == 0
