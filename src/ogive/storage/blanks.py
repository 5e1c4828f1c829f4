"""The part of a model file that is about blank inputs."""

from dataclasses import replace
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.copula import Copula
from ogive.data.rows import Blanks, Data
from ogive.inference.spec import Spec

ARRAYS = ("blanks", "blank_variances", "copula", "copula_blanks")


def parts_of(data: Data) -> tuple[dict[str, Any], dict[str, Array]]:
    """Entries of the header, and arrays. The copula's rows are left out if they are the model's."""
    arrays: dict[str, Array] = {}
    copula = data.inputs.copula
    if data.blanks is not None:
        arrays |= {"blanks": data.blanks.cells, "blank_variances": data.blanks.variances}
    if copula is None:
        return {}, arrays
    if not np.array_equal(copula.rows, _own_rows(data, copula.names), equal_nan=True):
        arrays |= {"copula": np.nan_to_num(copula.rows), "copula_blanks": np.isnan(copula.rows)}
    return {"copula": copula.names}, arrays


def restored(data: Data, header: dict[str, Any], arrays: dict[str, Array], spec: Spec) -> Data:
    if "blanks" in arrays:
        cells, variances = arrays["blanks"] != 0, arrays["blank_variances"]
        is_shaped = cells.shape == (len(data), len(data.inputs.fields)) and variances.shape[:-1] == (len(data),)
        if not is_shaped or not variances.size or variances.min() < 0 or "copula" not in header:
            raise ValueError("its blanks do not match its rows")
        data = replace(data, blanks=Blanks(cells, variances, str(spec.scale)))
    if "copula" not in header:
        return data
    names, kinds = tuple(header["copula"]), {field.name: field.kernel_kind for field in data.inputs.fields}
    rows = _own_rows(data, names)
    if "copula" in arrays:
        rows = np.where(arrays["copula_blanks"] != 0, np.nan, arrays["copula"])
    if not names or rows.shape[1:] != (len(names),) or np.isnan(rows).all(axis=0).any():
        raise ValueError("its copula does not match its inputs")
    copula = Copula(names, tuple(kinds[name] == "category" for name in names), rows)
    return replace(data, inputs=replace(data.inputs, copula=copula))


def _own_rows(data: Data, names: tuple[str, ...]) -> Array:
    return data.marked[:, [data.inputs.names.index(name) for name in names]]
