"""Reads the text form of a kernel, such as `rbf + periodic(period=1y) * matern(nu=1.5)`.

sum     = product {"+" product}
product = atom {"*" atom}
atom    = number | duration | "~" atom | string | "[" sum {"," sum} "]" | "(" sum ")"
        | name ["(" [argument {"," argument}] ")"]
argument = [name "="] sum
"""

import json
import re
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import add, mul
from typing import Any, NoReturn

from ogive.errors import OgiveError, alternatives
from ogive.kernels.base import Kernel
from ogive.kernels.catalogue import KERNELS
from ogive.kernels.durations import NUMBER, as_duration
from ogive.kernels.parameters import Learn, LogNormal, Normal
from ogive.kernels.radial import Matern
from ogive.kernels.warped import FUNCTIONS

MOST_CHARACTERS = 200_000
MOST_DEPTH = 60
MOST_CALLS = 2000

# A string that is never closed is one token too: trying again from each quote would take quadratic time.
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>-?{NUMBER}[a-zA-Z]*)|(?P<name>[^\W\d]\w*)"""
    r"""|(?P<string>"(?:[^"\\]|\\.)*"?|'[^']*')|(?P<mark>\S))"""
)
_WORDS = {"true": True, "false": False, "none": None}
_SETTINGS = {"learn": Learn, "lognormal": LogNormal, "normal": Normal}

Custom = Mapping[str, Any] | Iterable[Any] | None


def as_kernel(given: Kernel | str | None) -> Kernel:
    """From a kernel or its text form. The default is Matérn-5/2."""
    if given is None:
        return Matern()
    kernel = parse_kernel(given) if isinstance(given, str) else given
    if not isinstance(kernel, Kernel):
        raise OgiveError(f'the kernel must be one such as og.Matern() or "rbf + linear", got {kernel!r}')
    return kernel


def parse_kernel(text: str, custom: Custom = None) -> Kernel:
    """The kernel that a text describes. Any `kernel` argument takes such text too.

    Parameters
    ----------
    text : str
        Kernels by their names in lower case, joined by `+` and `*`. `~2` is a value that is learned from 2.
    custom : list or dict, optional
        Kernel classes and functions of your own.

    Returns
    -------
    Kernel
        `str` of it parses back exactly.

    Examples
    --------
    >>> og.parse_kernel("matern(nu=1.5) + periodic(period=1y)") == og.Matern(1.5) + og.Periodic(period="1y")
    True
    """
    kernel = parse(text, KERNELS | FUNCTIONS | by_name(custom))
    if not isinstance(kernel, Kernel):
        raise OgiveError(f"{text[:80]!r} is not a kernel; write one such as rbf + linear")
    return kernel


def by_name(custom: Custom) -> dict[str, Any]:
    """A user's own classes and functions, under the names that they are printed with."""
    if isinstance(custom, Mapping):
        listed, named = list(custom.values()), dict(custom)
    else:
        listed, named = [custom] if callable(custom) else list(custom or ()), {}
    return {getattr(one, "name", None) or getattr(one, "__name__", ""): one for one in listed} | named


def parse(text: str, known: Mapping[str, Any]) -> Any:
    """Evaluates the grammar above, in which a name can only stand for something in `known`."""
    if len(text) > MOST_CHARACTERS:
        raise OgiveError(f"the expression has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}")
    parser = _Parser(text.strip(), {**_SETTINGS, **known})
    result = parser.sum()
    if parser.peek():
        parser.fail(f"expected + or * but found {parser.peek()!r}")
    return result


def _plain(name: str) -> str:
    return name.casefold().replace("_", "").replace("é", "e")


class _Parser:
    def __init__(self, text: str, known: Mapping[str, Any]) -> None:
        self.text, self.known = text, known
        self.tokens = list(_TOKEN.finditer(text))
        self.position = self.depth = self.calls = 0

    def peek(self, ahead: int = 0) -> str:
        index = self.position + ahead
        return self.tokens[index][0].strip() if index < len(self.tokens) else ""

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.position += found
        return found

    def fail(self, problem: str, token: int | None = None) -> NoReturn:
        token = self.position if token is None else token
        start = self.tokens[token].end() - len(self.tokens[token][0].strip()) if token < len(self.tokens) else None
        where = "at the end" if start is None else f"at character {start + 1}"
        middle = len(self.text) if start is None else start
        raise OgiveError(f"in {self.text[max(0, middle - 40) : middle + 40]!r}, {where}: {problem}") from None

    def sum(self) -> Any:
        return self.chain("+", add, lambda: self.chain("*", mul, self.atom))

    def chain(self, mark: str, operation: Any, operand: Any) -> Any:
        start, operands = self.position, [operand()]
        while self.take(mark):
            operands.append(operand())
        if len(operands) == 1:
            return operands[0]
        if not all(isinstance(one, Kernel | float | int) for one in operands):
            self.fail(f"{mark} joins kernels; check the names on both sides of it", start)
        if not any(isinstance(one, Kernel) for one in operands):
            self.fail(f"{mark} joins kernels; write the result of the arithmetic instead", start)
        return self.call(reduce, [operation, operands], {}, start)

    def atom(self, as_text: bool = False) -> Any:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            self.fail(f"brackets nest more than {MOST_DEPTH} deep; flatten the expression")
        result = self._atom(as_text)
        self.depth -= 1
        return result

    def _atom(self, as_text: bool) -> Any:
        start, word = self.position, self.peek()
        kind = self.tokens[start].lastgroup if word else None
        self.position += 1
        if kind == "number":
            return self.call(_number, [word], {}, start)
        if kind == "string":
            return self.call(json.loads, [word], {}, start) if word[0] == '"' else word[1:-1]
        if kind == "name":
            return word if as_text else self.named(word, start)
        if word == "~":
            return self.call(Learn, [self.atom()], {}, start)
        if word == "[":
            return self.listed("]", lambda: self.atom(as_text))
        if word == "(":
            inner = self.sum()
            return inner if self.take(")") else self.fail("expected ) to close the bracket")
        self.fail("expected a kernel or a value" + (f" but found {word!r}" if word else ", such as rbf"), start)

    def listed(self, closing: str, item: Any) -> list[Any]:
        items = []
        while not self.take(closing):
            if not self.peek():
                self.fail(f"expected {closing} to close the bracket")
            items.append(item())
            if self.peek() not in (closing, "") and not self.take(","):
                self.fail(f"expected a comma or {closing} but found {self.peek()!r}")
        return items

    def named(self, word: str, start: int) -> Any:
        if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        spelled = word if word in self.known else {_plain(name): name for name in self.known}.get(_plain(word))
        if spelled is None:
            classes = [name for name, one in self.known.items() if isinstance(one, type) and name not in _SETTINGS]
            self.fail(f"unknown name {word!r} (your own needs custom=); {alternatives(word, classes, 20)}", start)
        found = self.known[spelled]
        if not isinstance(found, type):
            return found
        self.calls += found not in _SETTINGS.values()
        if self.calls > MOST_CALLS:
            self.fail(f"more than {MOST_CALLS:,} kernels; use fewer", start)
        arguments = self.listed(")", self.argument) if self.take("(") else []
        keywords = {name: value for name, value in arguments if name}
        positional = [value for name, value in arguments if not name]
        if len(keywords) + len(positional) < len(arguments):
            self.fail(f"{word} is given a parameter twice; write each once", start)
        if found is KERNELS["warped"]:
            return self.warped(found, positional, keywords, start)
        return self.call(found, positional, keywords, start)

    def warped(self, build: type, positional: list[Any], keywords: dict[str, Any], start: int) -> Any:
        """Keeps the name that the function goes by here, which need not be its own."""
        function = positional.pop() if len(positional) == 2 else keywords.pop("function", None)
        if isinstance(function, str) and function not in self.known:
            self.fail(f"unknown function {function!r}; hand it over with custom={{{function!r}: ...}}", start)
        function = self.known[function] if isinstance(function, str) else function
        name = next((name for name, one in reversed(list(self.known.items())) if one is function), None)
        return self.call(build, positional, {**keywords, "function": function, "name": name}, start)

    def argument(self) -> tuple[str, Any]:
        if self.peek(1) != "=":
            return "", self.sum()
        name = self.peek()
        self.position += 2
        return name, self.atom(as_text=True) if name == "columns" else self.sum()

    def call(self, function: Any, positional: list[Any], keywords: dict[str, Any], start: int) -> Any:
        try:
            return function(*positional, **keywords)
        except (ValueError, OverflowError) as error:
            self.fail(str(error), start)
        except TypeError as error:
            wanted = ", ".join(getattr(function, "roles", ()))
            self.fail(str(error).replace(".__init__()", "") + (f"; it takes {wanted}" if wanted else ""), start)


def _number(word: str) -> float:
    if word[-1].isalpha():
        return as_duration(word)
    return int(word) if word.lstrip("-").isdigit() and len(word) < 16 else float(word)
