"""Any rule about the settings: a Python function, or a formula in text, which a file can hold."""

import ast
import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError, alternatives
from ogive.optimize.parameters import Choice, Parameter

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": round,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "log10": math.log10,
    "sin": math.sin,
    "cos": math.cos,
}
MOST_CHARACTERS = 2000
_EXAMPLE = '"temperature * time <= 300"'
_SYNTAX = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Load, ast.Call, ast.Tuple, ast.List, ast.IfExp),
    *(ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop, ast.UnaryOp, ast.Not, ast.USub, ast.UAdd),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
)


class Condition:
    """A rule that every suggested setting must meet.

    Parameters
    ----------
    rule : str or callable
        A formula in Python's notation, with a name that is no identifier between backticks; or a function that
        takes some or all of the parameters by name. Either gives True or False. A setting at which it has no
        value, as after a division by zero, does not meet it.

    Examples
    --------
    >>> mild = og.Condition("temperature * time <= 300 or solvent == 'water'")
    >>> same = og.Condition(lambda temperature, time, solvent: temperature * time <= 300 or solvent == "water")
    """

    def __init__(self, rule: str | Callable[..., Any]) -> None:
        self.rule = rule
        self._quoted: dict[str, str] = {}  # the names between backticks, by the identifiers that stand for them
        if isinstance(rule, str):
            self._tree = self._parsed(rule)
        elif not callable(rule):
            raise OgiveError(f"a condition is a function or a formula such as {_EXAMPLE}, got {rule!r}")

    def _parsed(self, text: str) -> ast.expr:
        if len(text) > MOST_CHARACTERS:
            raise OgiveError(f"a condition has over {MOST_CHARACTERS:,} characters; split it into several")
        for place, name in enumerate(dict.fromkeys(re.findall("`([^`]+)`", text))):
            self._quoted[f"_quoted_{place}"], text = name, text.replace(f"`{name}`", f" _quoted_{place} ")
        try:
            tree = ast.parse(" ".join(text.splitlines()).strip(), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise OgiveError(
                f"cannot read the condition {self}; write it as in {_EXAMPLE}, with == for equality and "
                "`backticks` around a name that has spaces or signs"
            ) from None
        for node in ast.walk(tree):
            if not isinstance(node, _SYNTAX):
                raise OgiveError(
                    f"the condition {self} may hold only names, numbers, quoted text, + - * / ** %, comparisons, "
                    f"in, and, or, not, and the functions {', '.join(FUNCTIONS)}"
                )
            if isinstance(node, ast.Call) and (called := ast.unparse(node.func)) not in FUNCTIONS:
                raise OgiveError(f"a condition has no function {called!r}; {alternatives(called, FUNCTIONS)}")
        return tree.body

    def names(self, known: Mapping[str, Parameter]) -> list[str]:
        """Those of the known parameters that it needs."""
        if isinstance(self.rule, str):
            nodes = list(ast.walk(self._tree))
            called = [node.func for node in nodes if isinstance(node, ast.Call)]
            found = [self._quoted.get(n.id, n.id) for n in nodes if isinstance(n, ast.Name) and n not in called]
        else:
            taken = inspect.signature(self.rule).parameters.values()
            if any(one.kind is one.VAR_KEYWORD for one in taken):
                return list(known)
            found = [one.name for one in taken if one.name in known or one.default is one.empty]
        for name in found:
            if name not in known:
                raise OgiveError(
                    f"the condition {self} names {name!r}, which is no parameter; {alternatives(name, known)}"
                )
        if not found:
            raise OgiveError(f"the condition {self} names no parameter; write it as in {_EXAMPLE}")
        if isinstance(self.rule, str):
            self._require_options([known[name] for name in found])
        return list(dict.fromkeys(found))

    def _require_options(self, parameters: list[Parameter]) -> None:
        """Text that is misspelt would equal no option, and so rule out nothing or everything."""
        options = [option for one in parameters if isinstance(one, Choice) for option in one.options]
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value not in options:
                remedy = alternatives(node.value, options) if options else "put a parameter's name in `backticks`"
                raise OgiveError(f"the condition {self} has {node.value!r}, which is no option; {remedy}")

    def holds(self, settings: Iterable[Mapping[str, Any]]) -> Array:
        """Each setting has just the parameters in `names`."""
        evaluate, found = self._evaluator(), []
        for params in settings:
            try:
                with np.errstate(all="ignore"):
                    answer = evaluate(params)
            except (ArithmeticError, ValueError):
                answer = False
            except Exception as error:
                raise OgiveError(f"the condition {self} fails at {params} with {error!r}; correct it") from error
            if not isinstance(answer, bool | np.bool_):
                raise OgiveError(
                    f"the condition {self} gives {answer!r} at {params}, not True or False; compare that with "
                    f"a limit, as in {_EXAMPLE}"
                )
            found.append(bool(answer))
        return np.array(found, dtype=np.bool_)

    def _evaluator(self) -> Callable[[Mapping[str, Any]], Any]:
        rule = self.rule
        if not isinstance(rule, str):
            return lambda params: rule(**params)
        from simpleeval import EvalWithCompoundTypes

        evaluator = EvalWithCompoundTypes(functions=dict(FUNCTIONS))
        evaluator.operators[ast.Pow] = math.pow  # never a complex number, nor an endless whole one

        def evaluate(params: Mapping[str, Any]) -> Any:
            evaluator.names = {**params, **{short: params[name] for short, name in self._quoted.items()}}
            return evaluator.eval(rule, self._tree)

        return evaluate

    def __str__(self) -> str:
        return f'"{self.rule}"' if isinstance(self.rule, str) else getattr(self.rule, "__name__", repr(self.rule))

    def __repr__(self) -> str:
        return f"Condition({self.rule!r})"
