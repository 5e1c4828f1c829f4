"""Gives every input its role, once, from all the rows. Roles that the user gave stay."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ogive.arrays import Array
from ogive.data.codes import relative_ranks
from ogive.data.places import Place, Sites
from ogive.data.roles import Role, are_named_in_degrees, has_word, leading_time, name_words, place_among
from ogive.data.rows import Data
from ogive.errors import OgiveError, RowError
from ogive.geo import crs as systems

FEWEST_GROUPS = 8  # fewer levels are a category, of which new rows will hold no new one
FEWEST_NAMED_GROUPS = 3
_GROUP_WORDS = "id|subject|patient|participant|person|individual|animal|site|station|plot|block|batch|lot|cluster"
_ANGLE_WORDS = {"deg", "degrees", "dd", "decimal", "gps", "wgs", "84", "site", "station", "e", "n"}
REPEATED = 0.85  # the share of the rows whose label recurs
BINS = 6  # for taking out another column's effect
DIFFERENT = 1e-3  # the p-value below which levels differ
UNORDERED = 0.5  # von Neumann's ratio, halved: 1 if neighbouring levels are unrelated, and near 0 along a curve


def with_roles(data: Data) -> Data:
    fields = data.inputs.fields
    if all(field.role for field in fields):
        return data
    taken = {field.role for field in fields}
    open = [
        one for one, field in zip(data.inputs.candidates(data.marked), fields, strict=True) if field.role is None
    ]
    place = () if "place" in taken else place_among(open) or ()
    time = None if "time" in taken else leading_time([one for one in open if one.name not in place])

    def guess(column: int) -> Role:
        field = fields[column]
        if field.name == time:
            return "time"
        if field.name in place:
            return "place"
        known = ~np.isnan(data.marked[:, column])
        if _labels_groups(data if known.all() else data.take(known), column):
            return "group"
        return "category" if field.kernel_kind == "category" else "number"

    decided = tuple(replace(field, role=field.role or guess(j)) for j, field in enumerate(fields))
    return replace(data, inputs=replace(data.inputs, fields=decided))


def roles_of(data: Data) -> dict[str, Role]:
    """In the order of the given columns."""
    roles: list[tuple[str, Role]] = [
        (field.name, field.role or "number") for field in with_roles(data).inputs.fields
    ]
    for position, name in data.inputs.ignored:
        roles.insert(position, (name, "ignored"))
    return dict(roles)


def columns_with(data: Data, *roles: Role) -> list[int]:
    return [j for j, field in enumerate(with_roles(data).inputs.fields) if field.role in roles]


def place_of(data: Data) -> Place | None:
    """The one that `located` settled, or else what the names and the values suggest."""
    if data.inputs.place is not None:
        return data.inputs.place
    columns = list(zip(data.inputs.candidates(data.x), (field.role for field in data.inputs.fields), strict=True))
    given, open = ([one for one, role in columns if role == wanted] for wanted in ("place", None))
    names = place_among(given or open) or [one.name for one in given]
    if len(names) != 2 or len(given) > 2:
        return None
    place = Place(names[0], names[1])
    points = points_of(data, place)
    return (
        _in_degrees(place, points)
        if are_named_in_degrees(*place.names) and systems.are_degrees(points).all()
        else place
    )


def points_of(data: Data, place: Place) -> Array:
    return data.x[:, place.columns(data.inputs.names)]


def sites_of(data: Data) -> Sites | None:
    place = place_of(data)
    return None if place is None else Sites.of(place, data.inputs.names, data.x)


def located(data: Data, crs: Any = None) -> Data:
    """With its roles and its place settled."""
    return with_roles(placed(data, crs))


def placed(data: Data, crs: Any = None) -> Data:
    """With its place settled. Coordinates that are impossible in their system are refused."""
    fields = data.inputs.fields
    if crs is not None and [(field.kind, field.role) for field in fields] == 2 * [("number", None)]:
        data = replace(
            data, inputs=replace(data.inputs, fields=tuple(replace(one, role="place") for one in fields))
        )
    if (place := place_of(data)) is None:
        if crs is not None:
            raise OgiveError(
                "a coordinate system is given, but no two inputs are known to be coordinates; "
                "call them x and y, or lon and lat, or give both the role 'place'"
            )
        return data
    points, crs = points_of(data, place), place.crs if crs is None else systems.as_text(crs)
    try:
        if crs is not None:
            systems.require_plausible(points, crs, place.names)
            place = Place(*place.names, crs)
            place = _in_degrees(place, points) if systems.is_geographic(crs) else place
        elif _are_meant_as_degrees(place, points):
            systems.require_degrees(points, place.names)
    except RowError as error:
        raise error.among(np.flatnonzero(data.used).tolist()) from None
    inputs = replace(data.inputs, place=place)
    return replace(data, inputs=inputs, x=inputs.wrapped(data.x))


def _in_degrees(place: Place, points: Array) -> Place:
    return replace(place, meridian=float(points[:, 0].min() + points[:, 0].max()) / 2)


def _are_meant_as_degrees(place: Place, points: Array) -> bool:
    """Metres also go by these names, and so do `long_accel` and `lat_accel`."""
    is_plain = all(len(set(name_words(name)) - _ANGLE_WORDS) == 1 for name in place.names)
    return (
        are_named_in_degrees(*place.names) and is_plain and bool((np.median(np.abs(points), axis=0) <= 360).all())
    )


def may_label(values: Array) -> bool:
    """Whether these are whole numbers, most of them repeated."""
    counts = np.unique(values, return_counts=True)[1]
    return not (values % 1).any() and len(counts) > 1 and counts[counts > 1].sum() > REPEATED * len(values)


def names_the_sites(data: Data, column: int, sites: Sites) -> bool:
    """Whether a column has one label for each site."""
    pairs = np.unique(data.x[:, [column, *sites.columns]], axis=0)
    return len(pairs) == len(sites.points) == len(np.unique(pairs[:, 0]))


def is_nested(inner: Array, outer: Array) -> bool:
    """Whether each value of `inner` goes with just one of `outer`, which has fewer."""
    count = len(np.unique(inner))
    return len(np.unique(outer)) < count == len(np.unique(np.column_stack([inner, outer]), axis=0))


def _labels_groups(data: Data, column: int) -> bool:
    """Many repeated labels; or whole numbers whose levels differ in the target, in no order."""
    field, values = data.inputs.fields[column], data.x[:, column]
    if field.added or field.kind not in ("number", "category") or not may_label(values):
        return False
    count = len(np.unique(values))
    if has_word(field.name, _GROUP_WORDS) and count >= FEWEST_NAMED_GROUPS and len(data.inputs.fields) > 1:
        return True
    if count < FEWEST_GROUPS or len(data.inputs.fields) == 1:
        return False
    if field.kernel_kind == "category":
        return True
    # An amount that goes with other columns leaves a ragged remainder too, but is in order before that.
    return (
        _pattern(values, relative_ranks(data.y)) != "ordered"
        and _pattern(values, _without_other_effects(data, column)) == "unordered"
    )


def _without_other_effects(data: Data, column: int) -> Array:
    """The target's ranks, less a step function of each other column that is not just as fine a label."""
    from scipy.special import ndtri

    left = ndtri(relative_ranks(data.y))
    others = [one for j, one in enumerate(data.x.T) if j != column and not is_nested(one, data.x[:, column])]
    bins = [np.unique(np.floor(BINS * relative_ranks(one)), return_inverse=True)[1] for one in others]
    for _ in range(3):  # all at once and by halves, so that the columns' order plays no part
        steps = [(np.bincount(own, left) / np.bincount(own))[own] for own in bins]
        total = np.sum(steps, axis=0) if steps else np.zeros(len(left))
        left = left - total * (total @ left) / (total @ total or 1.0)
    return left


def _pattern(values: Array, y: Array) -> Literal["alike", "ordered", "unordered"]:
    """Of the means of y at each level."""
    from scipy.special import fdtrc

    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    means, count = np.bincount(codes, y) / sizes, len(sizes)
    between = sizes @ (means - y.mean()) ** 2 / (count - 1)
    within = np.sum((y - means[codes]) ** 2) / (len(y) - count)
    if not between > 0 or fdtrc(count - 1, len(y) - count, between / max(within, 1e-300)) > DIFFERENT:
        return "alike"
    # What the levels' own sampling errors add to both sums would make any curve look rough.
    errors = within / sizes
    steps = np.mean(np.diff(means) ** 2 - errors[1:] - errors[:-1])
    spread = max(np.var(means, ddof=1) - errors.mean(), between / sizes.mean() / 2)
    return "unordered" if steps > 2 * UNORDERED * spread else "ordered"
