"""Likelihoods by name."""

from typing import Any

from ogive.errors import OgiveError, alternatives
from ogive.kernels.base import Kernel
from ogive.kernels.catalogue import KERNELS
from ogive.kernels.text import Custom, by_name, parse
from ogive.kernels.warped import FUNCTIONS
from ogive.likelihoods.base import Likelihood
from ogive.likelihoods.binomial import BetaBinomial, Binomial
from ogive.likelihoods.censored import Censored, CensoredT
from ogive.likelihoods.counts import NegativeBinomial, Poisson
from ogive.likelihoods.labels import Bernoulli, Multiclass
from ogive.likelihoods.noise import Noise
from ogive.likelihoods.ordinal import Ordinal
from ogive.likelihoods.student import StudentT
from ogive.likelihoods.varying import VaryingNoise

LIKELIHOODS: dict[str, Any] = {
    "gaussian": Noise,
    Censored.name: Censored,
    CensoredT.name: CensoredT,
    **{one.name: one for one in (Noise, StudentT, VaryingNoise, Bernoulli, Multiclass, Poisson, NegativeBinomial)},
    **{one.name: one for one in (Binomial, BetaBinomial, Ordinal)},
}


def as_likelihood(given: Any, custom: Custom = None) -> Likelihood:
    """From a likelihood, its text form such as "student_t(nu=3)", or else the sd of Gaussian noise."""
    if isinstance(given, type) and issubclass(given, Likelihood):
        return given()
    if isinstance(given, Kernel):
        raise OgiveError(
            f"got the kernel {given!r} as the likelihood; add kernels with +, as in og.GP(one + other)"
        )
    if not isinstance(given, str):
        return given if isinstance(given, Likelihood) else Noise(given)
    name, bracket, arguments = given.strip().partition("(")
    plain = name.strip().lower().replace("-", "").replace(" ", "").replace("_", "")
    known = LIKELIHOODS | by_name(custom)
    spelled = {key.lower().replace("_", ""): key for key in known}.get(plain)
    if spelled is None:
        own = "or if it is your own class, hand that over (to og.load, as custom=[...])"
        raise OgiveError(f"there is no likelihood {name!r}; {alternatives(name, LIKELIHOODS)}, {own}")
    likelihood = parse(spelled + bracket + arguments, KERNELS | FUNCTIONS | known)
    if not isinstance(likelihood, Likelihood):
        raise OgiveError(f"{given[:80]!r} is not a likelihood; {alternatives(name, LIKELIHOODS)}")
    return likelihood
