"""The controls of the model: its kernel as a sum of products, its noise and its mean."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ogive.errors import OgiveError
from ogive.explorer.controls import Button, Note, Select, Slider, TextField
from ogive.explorer.events import typed_number
from ogive.explorer.meanings import KERNEL_NAMES, meaning
from ogive.explorer.page import Control, ControlGroup
from ogive.explorer.workbench.bench import Bench
from ogive.explorer.workbench.work import Work
from ogive.inference.mean import mean_text
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel, Product, Sum
from ogive.kernels.catalogue import KERNELS
from ogive.kernels.durations import as_duration
from ogive.kernels.parameters import Learn, Parameter, Setting, as_number
from ogive.kernels.text import parse_kernel
from ogive.queries.terms import value_text

DIGITS, MOST_DIGITS = 4, 11
_NOISES = {"noise": "Gaussian", "student_t": "With outliers", "varying_noise": "Varying"}
_COUNTS = {"poisson": "Poisson counts", "negative_binomial": "Dispersed counts"}
_SUCCESSES = {"binomial": "Binomial", "beta_binomial": "Dispersed successes"}
_SCALES = {"none": "As it is", "power(0.5, shift=0)": "Square root", "log": "Logarithm", "logit": "Logit"}
_MEANS = {"constant": "Constant", "linear": "Linear", "0.0": "Zero"}
_IN_TARGET_UNITS = ("sd", "offset_sd", "scale")


def model_groups(bench: Bench) -> Iterator[ControlGroup]:
    spec = bench.work.spec
    written = _rounded(spec.kernel)
    text = written.text(MOST_DIGITS if _has_short_text(bench.settled.spec.kernel) else None)

    def typed(text: str) -> Bench:
        return _with(bench, kernel=_unrounded(parse_kernel(text, _own_classes(spec.kernel)), written, spec.kernel))

    ready = bool(len(bench.work.rows))
    actions: list[Control] = [
        Button("fit", "Fit", on=bench.fitting, enabled=ready, primary=True),
        Button("find", "Find a kernel", on=bench.searching, enabled=ready),
    ]
    if offer := bench.offer:
        actions += [
            Note("offer", "You changed the model while the fit ran, so yours was kept.", "alert"),
            Button("take", "Use the fitted one", on=partial(bench.taking, offer)),
            Button("leave", "Keep mine", on=lambda: bench.but(offer=None)),
        ]
    yield ControlGroup("model", [*actions, TextField("kernel", "Kernel", text, code=True, on=typed)])
    terms = [list(term.parts) if isinstance(term, Product) else [term] for term in spec.kernel.terms]
    sliders = _sliders(bench)
    for t, factors in enumerate(terms):
        controls: list[Control] = []
        for f, factor in enumerate(factors):
            change = partial(_with_factor, bench, terms, t, f)
            controls += _heading(f"{t}.{f}", "×" if f else "+" if t else "", factor, change)
            if sum(map(len, terms)) > 1:
                controls.append(Button(f"remove{t}.{f}", "✕", hint="Remove", on=partial(change, None)))
            controls += [next(sliders) for _ in factor.parameters()]
        times = partial(_with_factor, bench, terms, t, len(factors))
        controls.append(Select(f"times{t}", "× Multiply by…", "", KERNEL_NAMES, on=times))
        if t == len(terms) - 1:
            plus = partial(_with_factor, bench, [*terms, []], len(terms), 0)
            controls.append(Select("plus", "+ Add a term…", "", KERNEL_NAMES, on=plus))
        yield ControlGroup(f"term{t}", controls)
    yield ControlGroup("observations", [*sliders, *_settings(bench)], "Observations")


def _digits(parameter: Parameter) -> int:
    """Enough for a number that was typed. One that was computed has too many to show."""
    if parameter.is_date:
        return DIGITS
    read = as_duration if parameter.in_days else float
    counts = range(DIGITS, MOST_DIGITS + 1)
    return next((count for count in counts if read(value_text(parameter, digits=count)) == parameter.value), DIGITS)


def _rounded(kernel: Kernel) -> Kernel:
    def setting(one: Parameter) -> Setting:
        if one.is_date or not one.value:
            return one.setting
        text = value_text(one, digits=_digits(one))
        value = as_duration(text) if one.in_days else float(text)
        return Learn(value) if one.learned else value

    return kernel.with_settings(map(setting, kernel.parameters()))


@lru_cache(maxsize=4)
def _has_short_text(kernel: Kernel) -> bool:
    """Whether that reads back. It leaves out the loadings of outputs and the weights of networks."""
    try:
        return len(parse_kernel(repr(kernel), _own_classes(kernel)).parameters()) == len(kernel.parameters())
    except OgiveError:
        return False


def _own_classes(kernel: Kernel) -> list[Any]:
    return [type(leaf) for leaf in kernel.leaves() if getattr(leaf, "name", "") not in KERNELS]


def _unrounded(typed: Kernel, written: Kernel, exact: Kernel) -> Kernel:
    """A number that was left as it was written gets back the digits and the prior that were not shown."""
    kept = defaultdict(list)
    for short, full in zip(written.parameters(), exact.parameters(), strict=True):
        kept[short.name, short.value].append(full)

    def setting(one: Parameter) -> Setting:
        if one.value is None or not kept[one.name, one.value]:
            return one.setting
        old = kept[one.name, one.value].pop(0)
        if old.learned and one.setting == Learn(one.value):
            return old.setting
        return one.at(old.value or 0.0) if one.learned else old.value or 0.0

    return typed.with_settings(map(setting, typed.parameters()))


def _heading(id: str, sign: str, factor: Kernel, change: Any) -> list[Control]:
    name = getattr(factor, "name", "a sum in brackets")
    name = f"matern(nu={factor.nu})" if name == "matern" else name  # type: ignore[attr-defined]
    kinds = Select(f"kind{id}", "Kind of kernel", name, {name: name} | KERNEL_NAMES, look="bare", on=change)
    if name in KERNEL_NAMES:
        kinds = Select(kinds.id, kinds.label, name, KERNEL_NAMES, look="bare", on=change)
    return [Note(f"sign{id}", sign, "name"), kinds] if sign else [kinds]


def _with(bench: Bench, spec: Spec | None = None, **parts: Any) -> Bench:
    spec = spec or bench.work.spec
    now = {name: getattr(spec, name) for name in ("kernel", "likelihood", "mean", "transform", "bounds")}
    return bench.but(work=bench.work.with_model(Spec(**now | parts).replaced(closed=spec.closed)))


def _with_factor(bench: Bench, terms: Sequence[list[Kernel]], t: int, f: int, text: str | None) -> Bench:
    """With a factor replaced or appended, or if there is no `text` removed."""
    changed = [list(factors) for factors in terms]
    changed[t][f : f + 1] = [] if text is None else [parse_kernel(text)]
    products = [Product(factors) if len(factors) > 1 else factors[0] for factors in changed if factors]
    return _with(bench, kernel=Sum(products) if len(products) > 1 else products[0])


def _is_date(work: Work, parameter: Parameter) -> bool:
    fields = [field for field in work.data.inputs.fields if parameter.column in (None, field.name)]
    return parameter.role.domain == "real" and [field.kind for field in fields] == ["date"]


def _as_time(parameter: Parameter, text: str) -> float:
    return as_duration(text) if parameter.in_days else as_number(parameter.name, text)


def _text(work: Work, parameter: Parameter) -> str:
    if _is_date(work, parameter):
        return str(np.datetime64(math.floor(parameter.value or 0), "D"))
    return value_text(parameter, digits=max(_digits(parameter), 6 if parameter.role.domain == "real" else DIGITS))


def _sliders(bench: Bench) -> Iterator[Slider]:
    work, explained = bench.work, ""

    def slide(position: int, value: float) -> Bench:
        return bench.but(work=work.with_value(position, value))

    def lock(position: int, locked: bool) -> Bench:
        return bench.but(work=work.with_lock(position, locked))

    def parse(position: int, parameter: Parameter, text: str) -> Bench:
        timely = parameter.in_days or _is_date(work, parameter)
        typed = work.with_value(position, _as_time(parameter, text.strip()) if timely else typed_number(text))
        return bench.but(work=typed.with_model(typed.spec))

    for position, (parameter, (low, high)) in enumerate(zip(work.spec.parameters(), work.ranges, strict=True)):
        name = "noise sd" if parameter.label == "noise.sd" else parameter.name
        yield Slider(
            f"parameter{position}",
            name if parameter.column is None else f"{name}, {parameter.column}",
            parameter.value or 0.0,
            low,
            high,
            log=parameter.role.domain in ("positive", "non-negative"),
            text=_text(work, parameter),
            note="" if parameter.column and meaning(parameter) == explained else meaning(parameter),
            on=partial(slide, position),
            parse=partial(parse, position, parameter),
            locked=not parameter.learned,
            lock=partial(lock, position),
        )
        explained = meaning(parameter)


def _settings(bench: Bench) -> Iterator[Select]:
    spec, data = bench.work.spec, bench.work.data

    def rescaled(**parts: Any) -> Bench:
        """On another scale, the amplitudes that are not locked start afresh."""
        fresh = (Learn() if p.learned and p.name in _IN_TARGET_UNITS else p.setting for p in spec.parameters())
        return _with(bench, spec.with_settings(fresh), **parts).but(heights=None)

    def observe(name: str) -> Bench:
        if name == spec.likelihood.name:
            return bench
        if name in _COUNTS or spec.likelihood.link:
            return rescaled(likelihood=name, transform=None)
        return _with(bench, likelihood=name)

    if not data.classes:
        names = {None: _NOISES | _COUNTS, "trials": _SUCCESSES}.get(data.size, _COUNTS)
        names = {spec.likelihood.name: spec.likelihood.name} | names if spec.likelihood.name not in names else names
        yield Select("likelihood", "Scatter", spec.likelihood.name, names, on=observe)
    if not spec.likelihood.link:
        scale = str(spec.transform or "none")
        scales = _SCALES | {scale: _SCALES.get(scale, scale)}
        yield Select("scale", "Scale", scale, scales, on=lambda name: rescaled(transform=name))
    mean = mean_text(spec.mean)
    means = {"constant": "constant", "linear": "linear", "0.0": 0.0, mean: spec.mean}
    yield Select(
        "mean",
        "Mean",
        mean,
        {name: _MEANS.get(name, name) for name in means},
        on=lambda name: _with(bench, mean=means[name]),
    )
