"""Several outputs from a model file."""

import os
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.data.samples import SampleNames
from ogive.kernels.text import Custom
from ogive.likelihoods.bounds import Bounds
from ogive.likelihoods.transforms import name_of, scale_of_output
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
from ogive.multioutput.version_1 import with_a_column_of_samples
from ogive.storage import archive
from ogive.storage.process import restored


def restore(
    header: dict[str, Any], arrays: dict[str, Array], path: str | os.PathLike[str], custom: Custom
) -> Outputs:
    with archive.opened(path):  # which puts any fault down to the file
        joint, *alone = (
            Posterior(*restored(own, _under(f"{j}.", arrays), path, custom))
            for j, own in enumerate(header["models"])
        )
        transforms = {name: name_of(scale_of_output(one)) for name, one in header["transforms"].items()}
        own = dict(zip(header["alone"], alone, strict=True))
        outputs, present = joint.core.spec.outputs, joint.data.used.reshape(-1, len(transforms))
        if outputs is None or outputs.position != len(joint.inputs.fields) - 1 or set(own) - set(outputs.names):
            raise ValueError("its outputs do not match its model")
        named = np.array(list(transforms))[np.nonzero(present)[1]]
        stored = np.array(outputs.names)[outputs.of(joint.data.x)]
        if set(outputs.names) != set(transforms) or (stored != named).any():
            raise ValueError("its outputs do not match its rows")
        samples = _sample_names(header.get("samples"), len(present))
        if header["version"] == 1 and "search" in joint.notes:
            joint = Posterior(with_a_column_of_samples(joint.core), joint.notes)
        bounds = {name: Bounds.from_dict(header.get("bounds", {}).get(name)) for name in transforms}
        return Outputs(joint, transforms, bounds, own, header["notes"], named=samples)


def _sample_names(entry: dict[str, Any] | None, rows: int) -> SampleNames | None:
    if entry is None:
        return None
    if len(entry["names"]) != rows or not all(isinstance(name, str | None) for name in entry["names"]):
        raise ValueError("its samples do not match its rows")
    return SampleNames(str(entry["column"]), tuple(entry["names"]))


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
