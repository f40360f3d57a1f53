"""A newcomer can look any name up, and finds one meaning."""

import ast
import doctest
import inspect
import re
from collections import Counter

import numpy
import pandas
import pytest

import fairbench
from helpers import ROOT

MAIN = ("run", "load_results", "benchmark", "audit", "check", "Criterion", "Method", "PostProcessor", "PreProcessor")


def test_no_two_classes_have_one_name():
    modules = (ast.parse(path.read_text()) for path in (ROOT / "fairbench").rglob("*.py"))
    names = Counter(each.name for module in modules for each in module.body if isinstance(each, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1 and name[0] != "_"]


@pytest.mark.parametrize("name", fairbench.__all__)
def test_a_public_docstring_lists_the_parameters(name):
    thing = getattr(fairbench, name)
    if inspect.isfunction(thing) or (inspect.isclass(thing) and not issubclass(thing, Exception)):
        lines = inspect.cleandoc(thing.__doc__).splitlines()
        listed = {word for line in lines if re.fullmatch(r"[\w*, ]+", line) for word in re.findall(r"\w+", line)}
        parameters = inspect.signature(thing).parameters.values()
        assert {each.name for each in parameters if each.kind != each.VAR_KEYWORD and each.name[0] != "_"} <= listed


@pytest.mark.parametrize("name", MAIN)
def test_the_example_runs(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"fairbench": fairbench, "numpy": numpy, "pandas": pandas, "__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(getattr(fairbench, name).__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
