"""Takes a model to another scale, when new rows show that the one which `og.fit` guessed cannot hold the target."""

import numpy as np

from ogive.arrays import Array
from ogive.data.closures import open_rows
from ogive.data.rows import Data
from ogive.errors import OgiveError
from ogive.hyperparameters.blanks import fit_with_blanks
from ogive.hyperparameters.error_shape import with_error_shape
from ogive.hyperparameters.powers import best_power, first_power
from ogive.hyperparameters.uncertainty import with_uncertain_parameters
from ogive.inference.fitted import FittedModel
from ogive.inference.spec import Spec
from ogive.kernels.algebra import add_up
from ogive.kernels.base import Kernel
from ogive.kernels.data_scales import spread_of
from ogive.kernels.parameters import Learn, LogNormal, Parameter, Setting
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.transforms import Power, Transform


def refitted(spec: Spec, data: Data) -> FittedModel:
    """`fit_with_blanks`, in which a guessed scale gives way: to a power, or to the plain one below zero."""
    if not _is_refuted(spec, data):
        return fit_with_blanks(spec, data)
    has_heavy_tails = spec.likelihood.inference == "laplace" and not spec.likelihood.unimodal
    if data.y.min() < 0 or has_heavy_tails:
        return fit_with_blanks(_on_scale(spec, data, None), data)
    first = fit_with_blanks(_on_scale(spec, data, first_power(data, Power())), data)
    return fit_with_blanks(_on_scale(spec, data, best_power(first)[0]), data)


def updated(post: FittedModel, data: Data) -> FittedModel:
    """`post.extended_to(data)`, unless the new rows refute a guessed scale, to which the parameters belong."""
    if not _is_refuted(post.spec, data):
        return post.extended_to(data)
    found = refitted(post.spec, data)
    return with_uncertain_parameters(found if post.error_shape is None else with_error_shape(found))


def _is_refuted(spec: Spec, data: Data) -> bool:
    if not spec.scale_is_guessed or spec.scale is None or not spec.learned():
        return False
    rows = open_rows(spec.bound_to(data).closed, data) if spec.closed else data
    try:
        spec.likelihood.validate(rows.observed, rows.target)
    except OgiveError:
        return True
    return spec.transform is not None and not spec.transform.allows(rows.y).all()


def _on_scale(spec: Spec, data: Data, scale: Transform | None) -> Spec:
    """With amplitudes in proportion to the rows' spread on the two scales, and the noise left to learn."""
    assert spec.scale is not None
    y = data.y if spec.transform else data.y + 0.5  # a count of zero lies at no finite latent value
    held: Array = y[spec.scale.allows(y)]
    ratio = 1.0
    if len(np.unique(held)) > 1:
        ratio = spread_of(held if scale is None else scale.forward(held)) / spread_of(spec.scale.forward(held))
    likelihood = spec.likelihood if spec.transform else Noise()
    return spec.replaced(
        kernel=add_up([_stretched(term, ratio) for term in spec.kernel.terms]),
        likelihood=likelihood.with_settings(
            Learn() if one.learned else one.setting for one in likelihood.parameters()
        ),
        transform=scale,
    )


def _stretched(term: Kernel, ratio: float) -> Kernel:
    """A term that learns no amplitude has its first one in the units of the scale."""
    if term.amplitudes().any():
        return resized(term, ratio)
    settings = [one.setting for one in term.parameters()]
    first = [one.name for one in term.parameters()].index("sd")
    settings[first] = ratio * (term.parameters()[first].value or 0.0)
    return term.with_settings(iter(settings))


def resized(term: Kernel, ratio: float) -> Kernel:
    """With its learned amplitudes and their priors multiplied."""

    def setting(one: Parameter) -> Setting:
        if not isinstance(one.setting, Learn) or one.role.domain != "non-negative":
            return one.setting
        prior = one.setting.prior
        if isinstance(prior, LogNormal):
            prior = LogNormal(prior.median * ratio, prior.log_sd)
        return Learn(one.value and one.value * ratio, prior=prior)

    return term.with_settings(map(setting, term.parameters()))
