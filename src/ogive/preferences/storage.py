"""Preferences in a model file."""

import os
from typing import Any

import numpy as np

from ogive.arrays import Array
from ogive.kernels.deep import learning_networks, with_networks
from ogive.kernels.parameters import Learn
from ogive.kernels.text import Custom, parse_kernel
from ogive.likelihoods.choices import Choices
from ogive.preferences.duels import Duels, Options
from ogive.preferences.evidence import DuelEvidence, model_of
from ogive.preferences.fitted import FittedPreferences
from ogive.preferences.learning import learned
from ogive.storage.archive import restoring, write_archive
from ogive.storage.process import inputs_entry, inputs_from, require_finite, sites_from


def save(fitted: FittedPreferences, path: str | os.PathLike[str]) -> None:
    duels, options = fitted.duels, fitted.duels.options
    networks = (deep.network for deep in learning_networks(fitted.spec.kernel))
    header = {
        "kind": "preferences",
        "kernels": {name: with_networks(part, networks).text() for name, part in fitted.parts.items()},
        "has_weights": True,
        "inputs": options.features and inputs_entry(options.features),
        "names": options.names,
        "people": duels.people,
    }
    assert fitted.conditioned.modes is not None
    arrays = {"options": options.rows, "meetings": duels.meetings, "counts": duels.counts}
    arrays |= {
        "learned": np.array([one.value for one in fitted.spec.learned()]),
        "gaps": fitted.conditioned.modes[0],
    }
    if fitted.conditioned.sites is not None:
        arrays["sites"] = fitted.conditioned.sites
    write_archive(path, header, arrays)


def restore(
    header: dict[str, Any], arrays: dict[str, Array], path: str | os.PathLike[str], custom: Custom
) -> FittedPreferences:
    with restoring(path):
        return _preferences(header, arrays, custom)


def _preferences(header: dict[str, Any], arrays: dict[str, Array], custom: Custom) -> FittedPreferences:
    features = header["inputs"] and inputs_from(header["inputs"])
    options = Options(features, tuple(map(str, header["names"])), arrays["options"])
    duels = Duels(options, tuple(map(str, header["people"])), arrays["meetings"].astype(int), arrays["counts"])
    _require_matching(duels, arrays)
    parts = {name: parse_kernel(text, custom) for name, text in header["kernels"].items()}
    if not header.get("has_weights") and any(map(learning_networks, parts.values())):
        # Release 0.2.0 left out a network's weights. The same comparisons and seed give them again.
        return learned(duels, parts, is_own_kernel=True)
    spec = model_of(duels, parts, Choices(Learn() if duels.counts[:, 1].any() else 0.0))
    stored = zip(spec.learned(), arrays["learned"].tolist(), strict=True)
    spec = spec.with_unconstrained(
        [one.role.to_unconstrained(one.role.check(one.label, value)) for one, value in stored]
    )
    sites = sites_from(arrays, arrays["gaps"][None])
    found = DuelEvidence(spec, duels, arrays["gaps"]).condition(spec, np.inf, sites, version_1=sites is None)
    return FittedPreferences(spec, duels, parts, found)


def _require_matching(duels: Duels, arrays: dict[str, Array]) -> None:
    options, count = duels.options, len(arrays["gaps"])
    if duels.meetings.shape != (count, 3) or duels.counts.shape != (count, 3) or arrays["gaps"].ndim != 1:
        raise ValueError("its arrays differ in shape")
    if options.rows.shape != (len(options.names) or len(options.rows), len(options.columns)):
        raise ValueError("its options do not match their description")
    require_finite(arrays)
    limits = [len(duels.people) or 1, len(options.rows), len(options.rows)]
    if duels.meetings.min() < 0 or (duels.meetings >= limits).any() or duels.counts.min() < 0:
        raise ValueError("its comparisons are out of range")
