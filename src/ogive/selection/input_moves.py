"""Moves on numbers, categories, places and groups: which of them act together, and how smoothly."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ogive.arrays import Array
from ogive.inference.mean import Trend
from ogive.inference.spec import Spec
from ogive.kernels.base import Kernel, Product
from ogive.kernels.data_scales import spread_of
from ogive.kernels.durations import Duration
from ogive.kernels.linear import Constant
from ogive.kernels.monotone import Unskewed
from ogive.kernels.parameters import Learn
from ogive.kernels.radial import RBF, Matern, Radial
from ogive.kernels.sphere import Sphere
from ogive.queries.terms import LEVEL, columns_of, period_of
from ogive.selection.candidates import Candidate, Terms
from ogive.selection.screening import promising_columns
from ogive.selection.search import Rival, Search
from ogive.selection.terms import (
    DETAIL,
    EFFECTS,
    FIELD,
    MOVING,
    SITES,
    TABLE_COLUMNS,
    around_the_globe,
    value_of,
)

FEWEST_ROWS = 10
ROWS_FOR_EACH_COLUMN = 4  # with fewer, the rows cannot tell so many lengths apart
MOST_CHOSEN_COLUMNS, MOST_COLUMNS_TO_TRY = 6, 100
MOST_COLUMNS_TO_REFIT = 20
MOST_COLUMNS_OF_A_CURVE, MOST_GROUPS_WITH_CURVES = 3, 2
MOST_COLUMNS_BESIDE_A_FIELD = (
    10  # with more it is a table that has coordinates, and every move on the field is slow
)
QUIET = 0.2  # held-out error, as a share of the target's spread, below which the finer points of a law show
NOISELESS = 0.03  # the same for the noise's sd
FREE_SCATTER, ROWS_FOR_A_FREE_LENGTH = 2.5, 15
OFF_THE_SPHERE = 2.0  # in log odds: a direction needs the degrees to be taken for a plane, so it gets no head start
# Roughly how a fit's lengths change with the kernel's smoothness, relative to Matérn-5/2.
_STRETCH = {0.5: 4.0, 1.5: 1.5, 2.5: 1.0, np.inf: 0.55}


def main_term(search: Search) -> tuple[str, Radial] | None:
    """A map's field, or else the term of the numbers and categories: its name, and its radial factor."""
    terms = search.best.terms
    is_map = FIELD in terms and MOVING not in terms and len(search.columns.others) <= MOST_COLUMNS_BESIDE_A_FIELD
    name = FIELD if is_map else EFFECTS
    if name not in terms or len(search.rows) < FEWEST_ROWS:
        return None
    kernel = radial_of(terms[name])
    return None if kernel is None else (name, kernel)


def radial_of(term: Kernel) -> Radial | None:
    first = term.leaves()[0]
    first = first.kernel if isinstance(first, Unskewed | Sphere) else first
    return first if isinstance(first, Radial) else None


def with_radial(term: Kernel, kernel: Radial) -> Kernel:
    """The main term with another radial factor."""
    first, *factors = term.leaves()
    first = first.around(kernel) if isinstance(first, Unskewed | Sphere) else kernel
    return Product([first, *factors]) if factors else first


def is_table(search: Search) -> bool:
    """Whether the main term is one of many columns, whose rough part is left to the additive term."""
    main = main_term(search)
    is_wide = main is not None and main[0] == EFFECTS and len(main[1].positions) >= TABLE_COLUMNS
    return is_wide and search.best.spec.outputs is None


def restarted(
    kernel: Radial, nu: float, size: float = 1.0, stretch: float | Array = 1.0, **options: object
) -> Radial:
    """A radial kernel of this smoothness that starts from another's values, times `size` and `stretch`."""
    earlier = [one for one in kernel.parameters() if one.name == "length" and one.value]
    values = stretch * _STRETCH[nu] / _STRETCH[kernel.smoothness + 0.5] * np.array([one.value for one in earlier])
    lengths = [
        Learn(Duration(new) if one.in_days else new) for one, new in zip(earlier, values.tolist(), strict=True)
    ]
    sd = Learn(size * kernel.sd) if kernel.is_learned("sd")[0] else kernel.sd
    settings = {"sd": sd, "length": lengths, "columns": kernel.columns, "scatter": kernel.scatter} | options
    if kernel.rotate:
        settings = {"angle": Learn(kernel.angle), "aspect": kernel.aspect} | settings
    return RBF(**settings) if nu == np.inf else Matern(nu, **settings)  # type: ignore[arg-type]


def own_curves(search: Search) -> Iterator[Rival]:
    columns, names = search.columns, search.rows.inputs.names
    along = columns.others if columns.time is None else [columns.time]
    if not 0 < len(along) <= MOST_COLUMNS_OF_A_CURVE:
        return
    sizes = {j: value_of(search.best.terms[f"offset {j}"], "sd") for j in columns.groups}
    for group in sorted(sizes, key=sizes.__getitem__)[-MOST_GROUPS_WITH_CURVES:]:
        name = f"a curve for each {names[group]}"
        if name not in search.decisions or not (search.was_taken(name) or search.has_lost(name)):
            terms = search.best.terms | {f"curve {group}": search.make.own_curve(group, along)}
            yield Rival(name, search.climbed(terms))


def interactions(search: Search) -> Iterator[Rival]:
    """Terms of two roles are multiplied only when the data asks."""
    best, columns, make = search.best, search.columns, search.make
    roles = [columns.time is not None, bool(columns.place), bool(columns.groups), bool(columns.others)]
    is_too_wide = columns.time is None and len(columns.others) > MOST_COLUMNS_TO_REFIT
    if sum(roles) < 2 or len(search.rows) < FEWEST_ROWS or is_too_wide:
        return
    if SITES in best.terms:  # one smooth term has nothing of a site's own, so it would be too sure of new sites
        return
    together = around_the_globe(columns.sites, search.rows) or make.effects(list(range(search.rows.x.shape[1])))
    kept = {name: term for name, term in best.terms.items() if period_of(term) or name in make.offsets()}
    every = search.learned(
        {EFFECTS: together} | kept,
        likelihood=search.template.likelihood if best.spec.is_exact else best.spec.likelihood,
    )
    yield Rival("one term for all the inputs together", every)
    if (
        columns.time is not None
        and MOVING not in best.terms
        and (others := sorted([*columns.place, *columns.others]))
    ):
        drifting = make.effects(sorted([columns.time, *others]))
        yield Rival("effects that change with time", search.climbed(best.without(FIELD) | {EFFECTS: drifting}))


def fewer_columns(search: Search) -> Iterator[Rival]:
    """Adds the most promising column at a time, for as long as the evidence repays the choice."""
    main = main_term(search)
    if (
        main is None
        or main[0] != EFFECTS
        or search.alone
        or len(search.rows) >= ROWS_FOR_EACH_COLUMN * len(main[1].positions)
    ):
        return
    every, chosen, found = columns_of(search.best.terms[EFFECTS]), list[int](), list[Rival]()
    scales, labels = search.make.scales, [column.label for column in search.rows.inputs.columns]
    noise = search.best.latent.design.amplitude

    def terms_on(columns: list[int]) -> Terms:
        lengths = [Learn(_length(search, j, 2 * math.sqrt(len(columns)))) for j in columns]
        return search.best.terms | {
            EFFECTS: Matern(2.5, Learn(scales.amplitude), lengths, columns=search.make.named(columns))
        }

    while len(chosen) < min(MOST_CHOSEN_COLUMNS, len(every) // 2):
        like = search.best.spec
        if like.is_exact and like.likelihood.learned():  # as if the new column took away a third of the noise
            like = like.replaced(likelihood=like.likelihood.with_unconstrained([math.log(noise / 1.5)]))
        others = _worth_a_try(search, every, chosen, found[-1].candidate if found else None, like)
        chosen.append(max(others, key=lambda column: search.glance(terms_on([*chosen, column]), like)))
        rival = search.learned(terms_on(chosen), likelihood=like.likelihood)
        cost = math.log(math.comb(len(every), len(chosen)))  # any other set might have been picked
        if rival is None or (len(found) > 1 and rival.score - cost < _worth(found[-1])):
            break
        noise = rival.spec.noise.sd if rival.spec.is_exact else noise
        found.append(Rival(f"a model of {', '.join(labels[j] for j in chosen)} alone", rival, cost))
    if found:
        yield max(found, key=_worth)


def _worth_a_try(
    search: Search, every: Sequence[int], chosen: list[int], model: Candidate | None, like: Spec
) -> list[int]:
    """`model` is that of the chosen columns. The screening knows of neither categories nor several classes."""
    rows, others = search.rows, [column for column in every if column not in chosen]
    kinds = [column.kind for column in rows.inputs.columns]
    numbers = [j for j in others if kinds[j] != "category"]
    if len(numbers) <= MOST_COLUMNS_TO_TRY or len(rows.classes) > 2:
        return others
    if model is None:
        terms = search.best.without(EFFECTS) or {LEVEL: Constant(sd=0.0)}
        model = Candidate(tuple(terms), search.spec_of(terms, like), rows)
    promising = promising_columns(model, numbers, chosen, model.terms.get(EFFECTS))
    return sorted(set(others).difference(numbers).union(promising))


def _worth(rival: Rival) -> float:
    return rival.candidate.score - rival.cost if rival.candidate else -math.inf


def _length(search: Search, column: int, spreads: float) -> float:
    own = search.rows.inputs.columns[column]
    length = spreads * (1.0 if own.kind == "category" else search.make.scales.spread(column))
    return Duration(length) if own.is_time else length


def no_effects(search: Search) -> Iterator[Rival]:
    """Lengths can always be bent to fit noise a little."""
    best, main = search.best, main_term(search)
    if main is None or best.spec.outputs is not None:
        return
    terms = best.without(main[0]) or {LEVEL: Constant(sd=0.0)}
    name = "a constant level with nothing but noise" if LEVEL in terms else f"doing without the {main[0]}"
    like = best.spec
    if like.is_exact and like.likelihood.learned():
        spread = np.hypot(like.noise.sd, main[1].sd) if len(best.terms) > 1 else best.latent.design.amplitude
        like = like.replaced(likelihood=like.likelihood.with_unconstrained([math.log(spread)]))
    if search.glance(terms, like) > best.fit - 10 - 2 * len(main[1].learned()):
        picked = math.log(
            math.comb(len(search.columns.others), min(len(main[1].positions), len(search.columns.others)))
        )
        yield Rival(name, search.climbed(terms, like), -picked if main[0] == EFFECTS else 0.0)


def _left_by_a_plane(search: Search) -> float:
    """The share of the variance, or all of it where a linear mean is not to be tried."""
    best, rows = search.best, search.rows
    is_taken = "slope" in best.terms or best.spec.mean == "linear"
    if main_term(search) is None or search.alone or is_taken or len(rows) < 4 * (rows.x.shape[1] + 1):
        return 1.0
    if search.columns.sites and not search.columns.sites.is_flat:
        return 1.0
    basis, y = Trend.on("linear", rows.inputs, rows.x).basis(rows.x), search.make.scales.y
    return 1 - float(np.sum((basis[:, 1:].T @ (y - y.mean()) / len(y)) ** 2) / (np.var(y) or 1.0))


def exact_plane(search: Search) -> Iterator[Rival]:
    """A total of other columns, which any other scale of theirs or of its own would hide."""
    if _left_by_a_plane(search) < 0.001:
        term = search.best.terms.get(EFFECTS)
        plain = {EFFECTS: Matern(columns=term.columns)} if isinstance(term, Unskewed) else {}
        likelihood = search.template.likelihood
        yield Rival(
            "a linear trend", search.learned(search.best.terms | plain, mean="linear", likelihood=likelihood)
        )


def plane(search: Search) -> Iterator[Rival]:
    """Not along columns that needed a log, where it would run away."""
    if _left_by_a_plane(search) < 0.7 and not search.best.spec.kernel.within(Unskewed):
        yield Rival("a linear trend", search.climbed(search.best.terms, mean="linear"))


def smoothness(search: Search) -> Iterator[Rival]:
    if (main := main_term(search)) is None:
        return
    name, kernel = main

    def rival(nu: float) -> Candidate | None:
        terms = search.best.terms
        return search.climbed(terms | {name: with_radial(terms[name], restarted(kernel, nu))})

    if is_table(search):
        if kernel.smoothness == 2 and (is_quiet(search) or _interpolates(search)):
            yield Rival("the smoothest kernel, RBF", rival(np.inf), 0.5)
    elif kernel.smoothness == 1:
        yield Rival("the roughest kernel, Matérn-1/2", rival(0.5))
    elif kernel.smoothness == 2:
        rougher = rival(1.5)
        yield Rival("a rougher kernel, Matérn-3/2", rougher)
        if rougher is None or rougher.score < search.best.score:
            yield Rival("the smoothest kernel, RBF", rival(np.inf), 0.5)


def is_quiet(search: Search, share: float = QUIET) -> bool:
    best = search.best
    return best.spec.is_exact and bool(
        np.std(best.latent.left_out()[0]) < share * np.std(best.latent.design.values)
    )


def _interpolates(search: Search) -> bool:
    """As on a simulation, whose held-out error can be large only because the kernel is too rough."""
    best = search.best
    return best.spec.is_exact and bool(best.spec.noise.sd < NOISELESS * np.std(best.latent.design.values))


def plain_inputs(search: Search) -> Iterator[Rival]:
    """A physical law may well be straight or smooth in a skewed input."""
    term, main = search.best.terms.get(EFFECTS), main_term(search)
    if (
        not isinstance(term, Unskewed)
        or main is None
        or not isinstance(term.kernel, Radial)
        or not is_quiet(search)
    ):
        return
    x, kernel = search.rows.x, term.kernel
    stretches = x[:, term.positions].std(axis=0) / np.maximum(term.features(x).std(axis=0), 1e-300)
    lengths = [
        Learn(one.value * stretch) if bent and one.value and stretch else one.setting
        for one, stretch, bent in zip(kernel.parameters()[1:], stretches, term.maps or (), strict=True)
    ]
    plain = restarted(kernel, kernel.smoothness + 0.5, length=lengths, columns=term.columns)
    yield Rival("the skewed inputs on their own scales", search.climbed(search.best.terms | {EFFECTS: plain}))


def free_lengths(search: Search) -> Iterator[Rival]:
    main = main_term(search)
    if main is None or not main[1].scatter:
        return
    if len(search.rows) < ROWS_FOR_A_FREE_LENGTH * len(main[1].positions) and not is_quiet(search):
        return
    (name, kernel), term = main, search.best.terms[main[0]]
    if np.std(np.log(lengths_in_spreads(search, term, kernel))) > main[1].scatter:
        free = with_radial(term, restarted(kernel, kernel.smoothness + 0.5, scatter=FREE_SCATTER))
        yield Rival("lengths that differ widely", search.climbed(search.best.terms | {name: free}))


def lengths_in_spreads(search: Search, term: Kernel, kernel: Radial) -> Array:
    x = search.rows.x
    seen = term.features(x) if isinstance(term, Unskewed) else x[:, kernel.positions]
    spreads = [1.0 if j in kernel.categories() else spread_of(column) for j, column in enumerate(seen.T)]
    return np.divide(kernel.length, spreads)


def planar_term(search: Search) -> tuple[str, Radial] | None:
    main, columns = main_term(search), search.rows.inputs.columns
    is_planar = main and [columns[j].kind for j in columns_of(search.best.terms[main[0]])] == 2 * ["number"]
    is_plain = search.best.spec.outputs is None and not search.best.spec.kernel.within(Unskewed)
    return main if is_planar and is_plain else None


def rotation(search: Search) -> Iterator[Rival]:
    """Of the finest scale, whose direction a thin sample may not show."""
    if (main := planar_term(search)) is None:
        return
    name = DETAIL if DETAIL in search.best.terms else main[0]
    term, sites = search.best.terms[name], search.columns.sites
    kernel = radial_of(term)
    if kernel is None or kernel.rotate:
        return
    positions, cost = columns_of(term), 0.0
    first, second = (search.make.scales.spread(j) for j in positions)
    aspect = 1.0 if main[0] == FIELD and sites and sites.place.aspect(sites.points) == 1 else first / second
    middle, columns = float(np.sqrt(np.prod(kernel.length) * aspect)), kernel.columns
    if isinstance(term, Sphere):
        if not sites or not sites.is_flat:
            return
        aspect, cost = round(sites.place.aspect(sites.points) or 1.0, 4), OFF_THE_SPHERE
        middle, columns = math.degrees(float(np.mean(kernel.length)) / term.radius) * aspect, term.columns
    # Unequal lengths at a slant, from which the angle can turn either way.
    lengths = [Learn(1.2 * middle), Learn(middle / 1.2)]
    x = search.rows.x[:, positions]
    if len(np.unique(x, axis=0)) > 2 * FEWEST_ROWS:
        turned = restarted(
            kernel, kernel.smoothness + 0.5, length=lengths, angle=Learn(45.0), aspect=aspect, columns=columns
        )
        yield Rival("rotated axes", search.climbed(search.best.terms | {name: turned}), cost)
