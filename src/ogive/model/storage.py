"""The model file: an uncompressed zip of `model.json` and raw arrays. It holds data and text, never code."""

import json
import math
import os
import zipfile
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.errors import OgiveError
from ogive.files import replacing
from ogive.kernels.text import Custom, by_name, parse_kernel
from ogive.likelihoods.catalogue import as_likelihood
from ogive.likelihoods.labels import as_label
from ogive.model.data import Data
from ogive.model.gp import GP
from ogive.model.inputs import Field, Inputs
from ogive.model.mean import mean_text
from ogive.model.posterior import Posterior
from ogive.model.uncertainty import Spread

FORMAT = "ogive model"
VERSION = 1


def save(post: Posterior, path: str | os.PathLike[str], notes: dict[str, Any]) -> None:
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
        "inputs": asdict(data.inputs),
        "target": data.target,
        "classes": data.classes,
        "filled": data.filled,
        "log_evidence": post.log_evidence,
        "notes": notes,
    }
    write_archive(path, header, {name: array for name, array in arrays.items() if array is not None})


def load(path: str | os.PathLike[str], custom: Custom = None) -> Any:
    """Reads a model file: a `Posterior`, or `Preferences`.

    `custom` holds any kernel classes and functions of your own that the model uses.
    """
    header, arrays = read_archive(path)
    try:
        if header.get("kind") == "preferences":
            from ogive.model.preferences.storage import restore

            return restore(header, arrays, custom)
        data = _data(header, arrays)
        mean = header["mean"]
        if isinstance(mean, dict):
            mean = _function(mean["function"], custom)
        kernel, likelihood = parse_kernel(header["kernel"], custom), as_likelihood(header["likelihood"], custom)
        gp = GP(kernel, likelihood, mean, header["solver"]["asked"], header["transform"]).bound_to(data)
        gp.require_valid(data)
        state = arrays.get("state")
        _require_matching(gp, data, state)
        gp.require_values()
        spread = Spread.of(arrays["spread"], len(gp.learned())) if "spread" in arrays else None
        solver, notes, evidence = (
            str(header["solver"]["used"]),
            dict(header["notes"]),
            float(header["log_evidence"]),
        )
    except OgiveError as error:
        raise OgiveError(f"cannot load {os.fspath(path)}: {error}") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise _damaged(path, f"a part is missing or wrong: {error}") from None
    post = Posterior(
        gp, data, gp.condition(data, solver, state=state, settled=state is not None).conditioned, notes, spread
    )
    if custom and not post.jitter and not math.isclose(post.log_evidence, evidence, rel_tol=1e-4, abs_tol=1e-2):
        raise OgiveError(
            f"with the code in custom=, the model's log evidence is {post.log_evidence:.6g}, but it was saved "
            f"with {evidence:.6g}; hand over the same kernels and functions that it was fitted with"
        )
    return post


def load_posterior(path: str | os.PathLike[str]) -> Posterior:
    if not isinstance(model := load(path), Posterior):
        raise OgiveError(f"{os.fspath(path)} holds preferences; open it in Python with og.load, or see ogive rank")
    return model


def _require_matching(gp: GP, data: Data, state: Array | None) -> None:
    if gp.likelihood.labels != bool(data.classes):
        raise ValueError("its classes do not match its likelihood")
    if state is not None and state.shape != (len(data.classes) if len(data.classes) > 2 else 1, len(data)):
        raise ValueError("its latent values do not match its rows")


def _function(name: str, custom: Custom) -> Any:
    if name not in by_name(custom):
        raise OgiveError(f"its mean is your own function; hand it over with custom={{{name!r}: ...}}")
    return by_name(custom)[name]


def inputs_from(entry: dict[str, Any]) -> Inputs:
    fields = tuple(Field(**{**field, "levels": tuple(field["levels"])}) for field in entry["fields"])
    return Inputs(fields, entry["form"])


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


def write_archive(path: str | os.PathLike[str], header: dict[str, Any], arrays: dict[str, Array]) -> None:
    shapes = {name: array.shape for name, array in arrays.items()}
    opening = {"format": FORMAT, "version": VERSION, "written_by": version("ogive"), "arrays": shapes}
    try:
        text = json.dumps(opening | header, indent=1)
    except (TypeError, ValueError) as error:
        raise OgiveError(f"the notes cannot be saved: {error}; use only text, numbers, lists and dicts") from None
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text)
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.f64"), np.ascontiguousarray(array, "<f8").tobytes())


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(_member(archive, "model.json"))
            if header["format"] != FORMAT:
                raise ValueError("it is some other archive")
            if header["version"] > VERSION:
                raise OgiveError(
                    f"{os.fspath(path)} was written by a newer ogive, in format version {header['version']}; "
                    f"this one reads up to version {VERSION}, so upgrade ogive"
                )
            shapes = header["arrays"].items()
            return header, {
                name: np.frombuffer(_member(archive, f"{name}.f64"), "<f8").reshape(shape).copy()
                for name, shape in shapes
            }
    except OgiveError:
        raise
    except OSError as error:
        raise OgiveError(f"cannot read {os.fspath(path)}: {error.strerror}; check the model file's name") from None
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise _damaged(path, str(error)) from None


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:  # so nothing is larger than the file itself
        raise ValueError(f"{name} is compressed")
    return archive.read(name)


def _damaged(path: str | os.PathLike[str], cause: str) -> OgiveError:
    return OgiveError(
        f"{os.fspath(path)} is truncated, damaged or not a model file ({cause}); copy it again or refit"
    )
