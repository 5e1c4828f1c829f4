"""The report's table of parameters, under the term that each belongs to."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from ogive.inference.fitted import FittedModel
from ogive.kernels.parameters import Parameter
from ogive.kernels.warped import Warped
from ogive.queries.components import title_of
from ogive.queries.intervals import Interval
from ogive.summaries.words import interval_texts


class Row(NamedTuple):
    name: str
    value: str
    lower: str
    upper: str


def by_term(post: FittedModel, intervals: list[Interval]) -> list[tuple[str, list[Row]]]:
    """A heading and its rows for each term of the kernel, and for the noise."""
    remaining, sections = iter(intervals), []
    parts = [(len(term.parameters()), term.leaves()) for term in post.spec.kernel.terms]
    for count, leaves in [*parts, (len(post.spec.likelihood.parameters()), [])]:
        own = list(islice(remaining, count))
        if own:
            owners = list(dict.fromkeys(_plain(one.parameter.owner) for one in own))
            title, kinds = title_of(own[0].component, post), " × ".join(owners)
            warps = [getattr(leaf, "name", "warped") for leaf in leaves if isinstance(leaf, Warped)]
            kinds += f", on {warps[0]} inputs" if warps else ""
            names = _numbered([_name(one.parameter, len(owners) > 1) for one in own])
            rows = [Row(name, *interval_texts(post, one)) for name, one in zip(names, own, strict=True)]
            sections.append((title if title.casefold() == kinds.casefold() else f"{title}: {kinds}", rows))
    return list(zip(_numbered([title for title, _ in sections]), (rows for _, rows in sections), strict=True))


def _plain(name: str) -> str:
    return {"rbf": "RBF", "matern": "Matérn", "student_t": "Student-t"}.get(name, name.replace("_", " "))


def _name(parameter: Parameter, with_owner: bool) -> str:
    name = f"{_plain(parameter.owner)} {_plain(parameter.name)}" if with_owner else _plain(parameter.name)
    return name if parameter.column is None else f"{name}, for {parameter.column}"


def _numbered(names: list[str]) -> list[str]:
    """Those that come several times are told apart."""
    totals, seen, found = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        found.append(f"{name} ({seen[name]} of {totals[name]})" if totals[name] > 1 else name)
    return found
