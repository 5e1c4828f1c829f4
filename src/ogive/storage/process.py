"""A posterior as the header and the arrays of a model file, and back."""

import math
import os
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from ogive.arrays import Array
from ogive.data.frames import Form, Kind
from ogive.data.inputs import Field, Inputs
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.uncertainty import Spread
from ogive.inference.mean import mean_text
from ogive.kernels.text import Custom, by_name, parse_kernel
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.labels import as_label
from ogive.model.gp import GP
from ogive.model.posterior import Posterior
from ogive.solvers.choice import check_solver_name
from ogive.storage.archive import archive_bytes, damaged, read_archive, write_archive


def save(post: Posterior, path: str | os.PathLike[str], notes: dict[str, Any]) -> None:
    write_archive(path, *parts_of(post, notes))


def as_bytes(post: Posterior, notes: dict[str, Any]) -> bytes:
    """What `save` writes, which is far smaller than the posterior with its factorisation."""
    return archive_bytes(*parts_of(post, notes))


def parts_of(post: Posterior, notes: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Array]]:
    gp, data = post.gp, post.data
    arrays = {"x": data.x, "y": data.y, "y_sd": data.y_sd, "kept": data.kept}
    arrays |= {"exposure": data.exposure, "state": post.conditioned.state}
    arrays |= {} if post.spread is None else {"spread": np.column_stack([post.spread.scales, post.spread.points])}
    header = {
        "kernel": gp.kernel.text(),
        "likelihood": gp.likelihood.text(),
        "transform": gp.transform,
        "mean": {"function": mean_text(gp.mean)} if callable(gp.mean) else gp.mean,
        "solver": {"asked": gp.solver, "used": post.solver},
        "inputs": inputs_entry(data.inputs),
        "target": data.target,
        "classes": data.classes,
        "filled": data.filled,
        "log_evidence": post.log_evidence,
        "notes": notes,
    }
    return header, {name: array for name, array in arrays.items() if array is not None}


def restored(
    header: dict[str, Any],
    arrays: dict[str, Array],
    path: str | os.PathLike[str],
    custom: Custom = None,
    gp: GP | None = None,
) -> Any:
    """The model in an archive. `gp` stands in for the stored text of its kernel, likelihood and mean."""
    if header.get("kind") == "groups":
        raise OgiveError(
            f"{os.fspath(path)} holds a model for each group, and this needs one; save one by itself with "
            "ogive fit --by COLUMN --group LABEL --model OUT, or in Python with og.load(path)[label].save(out)"
        )
    if header.get("kind") == "outputs":
        from ogive.multioutput.outputs import Outputs

        return Outputs.restored(header, arrays, path, custom)
    try:
        if header.get("kind") == "preferences":
            from ogive.preferences.storage import restore

            return restore(header, arrays, custom)
        data = _data(header, arrays)
        gp = (gp or _gp(header, custom)).bound_to(data)
        gp.require_valid(data)
        state = arrays.get("state")
        _require_matching(gp, data, state)
        gp.require_values()
        spread = Spread.of(arrays["spread"], len(gp.learned())) if "spread" in arrays else None
        solver, notes = str(header["solver"]["used"]), dict(header["notes"])
        evidence = float(header["log_evidence"])
        if check_solver_name(solver) == "auto":
            raise ValueError("it does not name its solver")
    except OgiveError as error:
        raise OgiveError(f"cannot load {os.fspath(path)}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise damaged(path, f"a part is missing or wrong: {error}") from None
    conditioned = gp.condition(data, solver, state=state, settled=state is not None).conditioned
    post = Posterior(gp, data, conditioned, notes, spread)
    if custom and not post.jitter and not math.isclose(post.log_evidence, evidence, rel_tol=1e-4, abs_tol=1e-2):
        raise OgiveError(
            f"with the code in custom=, the model's log evidence is {post.log_evidence:.6g}, but it was saved "
            f"with {evidence:.6g}; hand over the same kernels and functions that it was fitted with"
        )
    return post


def load_posterior(path: str | os.PathLike[str]) -> Posterior:
    return as_posterior(restored(*read_archive(path), path), path)


def as_posterior(model: Any, path: str | os.PathLike[str]) -> Posterior:
    if hasattr(model, "joint"):
        raise OgiveError(
            f"{os.fspath(path)} holds several outputs, and this needs one; ask og.load(path)[name] in Python, "
            "or fit with one --y"
        )
    if not isinstance(model, Posterior):
        raise OgiveError(f"{os.fspath(path)} holds preferences; open it in Python with og.load, or see ogive rank")
    return model


def _gp(header: dict[str, Any], custom: Custom) -> GP:
    mean = header["mean"]
    if isinstance(mean, dict):
        mean = _function(mean["function"], custom)
    kernel, likelihood = parse_kernel(header["kernel"], custom), as_likelihood(header["likelihood"], custom)
    return GP(kernel, likelihood, mean, header["solver"]["asked"], header["transform"])


def _require_matching(gp: GP, data: Data, state: Array | None) -> None:
    if gp.likelihood.labels != bool(data.classes):
        raise ValueError("its classes do not match its likelihood")
    if state is not None and state.shape != (len(data.classes) if len(data.classes) > 2 else 1, len(data)):
        raise ValueError("its latent values do not match its rows")


def _function(name: str, custom: Custom) -> Any:
    if name not in by_name(custom):
        raise OgiveError(f"its mean is your own function; hand it over with custom={{{name!r}: ...}}")
    return by_name(custom)[name]


def inputs_entry(inputs: Inputs) -> dict[str, Any]:
    """The optional keys are left out unless they are set."""
    fields = [
        {key: value for key, value in asdict(field).items() if value or key not in ("twin", "added")}
        for field in inputs.fields
    ]
    return {"fields": fields, "form": inputs.form}


def inputs_from(entry: dict[str, Any]) -> Inputs:
    fields = tuple(Field(**{**field, "levels": tuple(field["levels"])}) for field in entry["fields"])
    if entry["form"] not in get_args(Form) or not all(map(_is_sound, fields)):
        raise ValueError("its inputs are described wrongly")
    for field in fields:
        if field.zone is not None:
            field.decode(np.zeros(1))  # refuses an unknown zone
    return Inputs(fields, entry["form"])


def _is_sound(field: Field) -> bool:
    return (
        field.kind in get_args(Kind)
        and all(isinstance(text, str) for text in (field.name, *field.levels))
        and isinstance(field.flagged, bool)
        and isinstance(field.added, bool)
        and isinstance(field.fill, float | None)
        and isinstance(field.twin, str | None)
        and (field.zone is None or (isinstance(field.zone, str) and field.zone != ""))
    )


def _data(header: dict[str, Any], arrays: dict[str, Array]) -> Data:
    inputs = inputs_from(header["inputs"])
    x, y, y_sd = arrays["x"], arrays["y"], arrays.get("y_sd")
    kept = arrays["kept"] != 0 if "kept" in arrays else None
    exposure, classes = arrays.get("exposure"), tuple(map(as_label, header["classes"]))
    columns = [column for column in (y, y_sd, exposure) if column is not None]
    if x.shape[1:] != (len(inputs.columns),) or not x.size or any(one.shape != (len(x),) for one in columns):
        raise ValueError("its arrays differ in shape")
    if kept is not None and (kept.ndim != 1 or kept.sum() != len(x)):
        raise ValueError("its list of rows does not match them")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("its arrays are not finite")
    if (classes and not np.isin(y, range(len(classes))).all()) or (exposure is not None and exposure.min() <= 0):
        raise ValueError("its labels or exposures are out of range")
    return Data(inputs, x, y, y_sd, str(header["target"]), kept, int(header["filled"]), exposure, classes)
