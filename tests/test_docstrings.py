"""Every public name has a NumPy-style docstring, real types and an example that runs.

Examples may use `og`, `np` and `pd`. Those of a class's methods go on from the class's own, in the source's order.
"""

import doctest
import inspect
import re
import runpy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import ogive as og

DOCS = Path(__file__).parents[1] / "docs"
public = runpy.run_path(DOCS / "public.py")
PUBLIC, members, is_part = public["PUBLIC"], public["members"], public["is_part"]


def with_members(name):
    thing = PUBLIC[name]
    return {name: thing} | (members(thing) if inspect.isclass(thing) else {})


def section(text, title):
    return re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)|\Z", text, re.DOTALL | re.MULTILINE)[1] or ""


def faults(thing):
    text = inspect.cleandoc(thing.__doc__ or "")
    if not text:
        yield "no docstring"
    if isinstance(thing, property | cached_property):
        if inspect.signature(getattr(thing, "fget", None) or thing.func).return_annotation in (Any, "Any"):
            yield "it is typed Any"
        return
    if ">>> " not in section(text, "Examples"):
        yield "no example"
    heads = re.findall(r"^(\S[^:\n]*)", section(text, "Parameters"), re.MULTILINE)
    described = {name.strip(" *") for head in heads for name in head.split(",")}
    if inspect.isclass(thing) and not described and not is_part(thing):
        return  # a result, which users do not construct
    signature = inspect.signature(getattr(thing, "__func__", thing))
    given = {name: one for name, one in signature.parameters.items() if name not in ("self", "cls")}
    starred = {name for name, one in given.items() if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)}
    if wrong := (given.keys() - starred - described) | (described - given.keys()):
        yield f"Parameters and the signature differ in {sorted(wrong)}"
    handed_on = starred & {"pinned", "options"}  # to og.fit or og.Optimizer, which have the types
    types = {name: one.annotation for name, one in given.items() if name not in handed_on}
    if not inspect.isclass(thing):
        types["the result"] = signature.return_annotation
        if signature.return_annotation not in (None, "None") and not section(text, "Returns"):
            yield "no Returns"
    yield from (f"{name} is typed Any" for name, kind in types.items() if kind in (Any, "Any"))


@pytest.mark.parametrize("name", PUBLIC)
def test_it_is_described(name):
    assert [f"{member}: {fault}" for member, thing in with_members(name).items() for fault in faults(thing)] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_its_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n\n".join(inspect.cleandoc(thing.__doc__ or "") for thing in with_members(name).values())
    examples = doctest.DocTestParser().get_doctest(text, {"og": og, "np": np, "pd": pd}, name, None, 0)
    failed, _ = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    pyplot.close("all")
    assert not failed


def test_the_reference_is_up_to_date():
    assert (DOCS / "reference.md").read_text("utf-8") == public["reference"](), "run python docs/public.py"
