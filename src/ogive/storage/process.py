"""A fitted process as the header and the arrays of a model file, and back."""

import math
import os
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import Form, Kind
from ogive.data.inputs import Field, Inputs
from ogive.data.places import Place
from ogive.data.roles import Role
from ogive.data.rows import Data, read_extras
from ogive.errors import OgiveError
from ogive.inference.ensemble import Spread
from ogive.inference.fitted import FittedModel
from ogive.inference.mean import mean_text
from ogive.inference.method import infer
from ogive.inference.spec import Spec
from ogive.kernels.text import Custom, by_name, parse_kernel
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.bounds import Bounds
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.labels import as_label
from ogive.likelihoods.shaped import ErrorShape
from ogive.likelihoods.transforms import name_of
from ogive.solvers.choice import check_solver_name
from ogive.storage import blanks
from ogive.storage.archive import archive_bytes, restoring, write_archive

_OPTIONAL_KEYS = ("role", "twin", "added", "ordered")
_OWN_ARRAYS = (
    "x",
    "y",
    "kept",
    "state",
    "sites",
    "spread",
    "error_shape",
    *blanks.ARRAYS,
)  # any other is a likelihood's extra


def save(post: FittedModel, path: str | os.PathLike[str], notes: dict[str, Any]) -> None:
    write_archive(path, *parts_of(post, notes))


def as_bytes(post: FittedModel, notes: dict[str, Any]) -> bytes:
    """What `save` writes, which is far smaller than the posterior with its factorisation."""
    return archive_bytes(*parts_of(post, notes))


def parts_of(post: FittedModel, notes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Array]]:
    spec, data = post.spec, post.data
    arrays = {"x": data.x, "y": data.y, **data.extras, "kept": data.kept, "state": post.conditioned.modes}
    if post.conditioned.sites is not None:
        arrays["sites"] = post.conditioned.sites
    if post.spread is not None:
        arrays["spread"] = np.column_stack([post.spread.scales, post.spread.points])
    if post.error_shape is not None:
        arrays["error_shape"] = post.error_shape.as_array()
    header = {
        "kernel": spec.kernel.text(),
        "components": spec.components,
        "likelihood": spec.likelihood.text(),
        "transform": name_of(spec.transform),
        "bounds": spec.bounds.to_dict(),
        "mean": {"function": mean_text(spec.mean)} if callable(spec.mean) else spec.mean,
        "solver": {"asked": spec.solver, "used": post.solver},
        "inputs": inputs_entry(data.inputs),
        "target": data.target,
        "classes": data.classes,
        "filled": data.filled,
        "log_evidence": post.log_evidence,
        "notes": notes,
    }
    if spec.closed:
        header["closed"] = spec.closed.text()
    if spec.scale_is_guessed and (spec.scale or spec.outputs):
        header["scale_is_guessed"] = True
    entries, more = blanks.parts_of(data)
    header, arrays = header | entries, arrays | more
    return header, {name: array for name, array in arrays.items() if array is not None}


def restored(
    header: dict[str, Any],
    arrays: dict[str, Array],
    path: str | os.PathLike[str],
    custom: Custom = None,
    spec: Spec | None = None,
) -> tuple[FittedModel, dict[str, Any]]:
    """The process and its notes. `spec` stands in for the stored text of its kernel, likelihood and mean."""
    with restoring(path):
        spec = spec or _spec(header, custom)
        data = blanks.restored(_data(header, arrays, spec.likelihood), header, arrays, spec)
        spec = spec.bound_to(data).named(header.get("components") or ())
        spec.require_valid(data)
        modes = arrays.get("state")
        _require_matching(spec, data, modes)
        sites = sites_from(arrays, modes)
        spec.require_values()
        spread = Spread.of(arrays["spread"], len(spec.learned())) if "spread" in arrays else None
        shape = ErrorShape.of(arrays["error_shape"]) if "error_shape" in arrays else None
        solver, notes = str(header["solver"]["used"]), dict(header["notes"])
        evidence = float(header["log_evidence"])
        if check_solver_name(solver) == "auto":
            raise ValueError("it does not name its solver")
    found = infer(spec, data, solver, modes=modes, settled=modes is not None, sites=sites, version_1=sites is None)
    post = FittedModel(spec, data, found, error_shape=shape).with_spread(spread)
    if custom and not post.jitter and not math.isclose(post.log_evidence, evidence, rel_tol=1e-4, abs_tol=1e-2):
        raise OgiveError(
            f"with the code in custom=, the model's log evidence is {post.log_evidence:.6g}, but it was saved "
            f"with {evidence:.6g}; hand over the same kernels and functions that it was fitted with"
        )
    return post, notes


def _spec(header: dict[str, Any], custom: Custom) -> Spec:
    mean = header["mean"]
    if isinstance(mean, dict):
        mean = _function(mean["function"], custom)
    kernel, likelihood = parse_kernel(header["kernel"], custom), as_likelihood(header["likelihood"], custom)
    bounds = Bounds.from_dict(header.get("bounds"))
    spec = Spec(kernel, likelihood, mean, header["solver"]["asked"], header["transform"], bounds=bounds)
    if spec.transform and spec.transform.is_learned:
        raise ValueError("its scale is not written out")
    spec = spec.replaced(scale_is_guessed=bool(header.get("scale_is_guessed")))
    return spec.replaced(closed=parse_kernel(header["closed"])) if "closed" in header else spec


def _require_matching(spec: Spec, data: Data, state: Array | None) -> None:
    if spec.likelihood.labels != bool(data.classes):
        raise ValueError("its classes do not match its likelihood")
    processes = len(data.classes) if len(data.classes) > 2 and not spec.likelihood.ordered else 1
    if state is not None and state.shape != (processes, len(data)):
        raise ValueError("its latent values do not match its rows")


def sites_from(arrays: dict[str, Array], modes: Array | None) -> Array | None:
    sites = arrays.get("sites")
    if sites is None:
        return None
    if modes is None or sites.shape != (len(modes), 2, modes.shape[1]) or not (sites[:, 1] > 0).all():
        raise ValueError("its pseudo-values do not match its rows")
    return sites


def _function(name: str, custom: Custom) -> Any:
    if name not in by_name(custom):
        raise OgiveError(f"its mean is your own function; hand it over with custom={{{name!r}: ...}}")
    return by_name(custom)[name]


def inputs_entry(inputs: Inputs) -> dict[str, Any]:
    """The optional keys are left out unless they are set."""
    fields = [
        {key: value for key, value in asdict(field).items() if value or key not in _OPTIONAL_KEYS}
        for field in inputs.fields
    ]
    optional = {"ignored": inputs.ignored, "sample": inputs.sample, "place": inputs.place and asdict(inputs.place)}
    return {"fields": fields, "form": inputs.form} | {key: value for key, value in optional.items() if value}


def inputs_from(entry: dict[str, Any]) -> Inputs:
    fields = tuple(Field(**{**field, "levels": tuple(field["levels"])}) for field in entry["fields"])
    if entry["form"] not in get_args(Form) or not all(map(_is_sound, fields)):
        raise ValueError("its inputs are described wrongly")
    for field in fields:
        if field.zone is not None:
            field.decode(np.zeros(1))  # refuses an unknown zone
    ignored = tuple((int(j), str(name)) for j, name in entry.get("ignored", ()))
    sample = str(entry["sample"]) if "sample" in entry else None
    return Inputs(fields, entry["form"], ignored, sample, place=_place(entry.get("place"), fields))


def _place(entry: dict[str, Any] | None, fields: tuple[Field, ...]) -> Place | None:
    if entry is None:
        return None
    place, numbers = Place(**entry), {field.name for field in fields if field.kind == "number"}
    is_sound = isinstance(place.crs, str | None) and math.isfinite(place.meridian or 0.0)
    if not is_sound or len(numbers & set(place.names)) != 2:
        raise ValueError("its place is described wrongly")
    return place


def _is_sound(field: Field) -> bool:
    return (
        field.kind in get_args(Kind)
        and all(isinstance(text, str) for text in (field.name, *field.levels))
        and field.role in (None, *get_args(Role))
        and isinstance(field.flagged, bool)
        and isinstance(field.added, bool)
        and isinstance(field.ordered, bool)
        and isinstance(field.fill, float | None)
        and isinstance(field.twin, str | None)
        and (field.zone is None or (isinstance(field.zone, str) and field.zone != ""))
    )


def require_finite(arrays: dict[str, Array]) -> None:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("its arrays are not finite")


def _data(header: dict[str, Any], arrays: dict[str, Array], likelihood: Likelihood) -> Data:
    inputs, x, y = inputs_from(header["inputs"]), arrays["x"], arrays["y"]
    kept = arrays["kept"] != 0 if "kept" in arrays else None
    extras = {name: array for name, array in arrays.items() if name not in _OWN_ARRAYS}
    classes, columns = tuple(map(as_label, header["classes"])), [y, *extras.values()]
    if x.shape[1:] != (len(inputs.columns),) or not x.size or any(one.shape != (len(x),) for one in columns):
        raise ValueError("its arrays differ in shape")
    if kept is not None and (kept.ndim != 1 or kept.sum() != len(x)):
        raise ValueError("its list of rows does not match them")
    require_finite(arrays)
    if classes and not np.isin(y, range(len(classes))).all():
        raise ValueError("its labels are out of range")
    for field, codes in zip(inputs.fields, x.T, strict=False):  # flags of blanks follow the fields' columns
        has_levels = field.kind == "category" or field.levels
        if has_levels and not 0 <= codes.min() <= codes.max() <= len(field.levels) - 1:
            raise ValueError("its categories do not match its rows")
    extras = read_extras(extras, likelihood, len(x))
    return Data(inputs, x, y, extras, str(header["target"]), kept, int(header["filled"]), classes)
