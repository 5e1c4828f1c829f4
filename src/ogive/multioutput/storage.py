"""Several outputs from a model file."""

import os
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.kernels.text import Custom
from ogive.likelihoods.transforms import TRANSFORMS
from ogive.model.posterior import Posterior
from ogive.multioutput.outputs import Outputs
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
        transforms = {
            name: None if one is None else TRANSFORMS[one].name for name, one in header["transforms"].items()
        }
        model = Outputs(joint, transforms, dict(zip(header["alone"], alone, strict=True)), header["notes"])
        outputs, present = joint.core.spec.outputs, joint.data.used.reshape(-1, len(transforms))
        if (
            outputs is None
            or outputs.position != len(model.inputs.fields)
            or not set(model.alone) <= set(outputs.names)
        ):
            raise ValueError("its outputs do not match its model")
        named = np.array(list(transforms))[np.nonzero(present)[1]]
        if set(outputs.names) != set(model) or (np.array(outputs.names)[outputs.of(joint.data.x)] != named).any():
            raise ValueError("its outputs do not match its rows")
    return model


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
