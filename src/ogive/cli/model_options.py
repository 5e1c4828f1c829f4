"""The options that settle parts of a model, for the commands that fit one."""

from typing import Annotated, Any

from typer import Option

from ogive.cli.reading import number_or_name, pair_of

KernelText = Annotated[
    str | None, Option(metavar="EXPR", help="Such as 'rbf + periodic(period=1y) * matern(nu=1.5)'.")
]
Mean = Annotated[str | None, Option("--mean", metavar="MEAN", help="constant, linear or a number.")]
NoiseSd = Annotated[float | None, Option(metavar="SD", min=0, help="Fix the noise's sd. Default: learn it.")]
LikelihoodName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="gaussian, student_t, varying_noise, bernoulli, multiclass, ordinal, poisson, negative_binomial, "
        "binomial or beta_binomial.",
    ),
]
Scale = Annotated[
    str | None,
    Option(metavar="NAME", help="The target's scale: log, power, logit or none."),
]
Exposure = Annotated[
    str | None,
    Option(metavar="COLUMN", help="For counts: the column with each row's time, area or population."),
]
Trials = Annotated[
    str | None, Option(metavar="COLUMN", help="For successes: the column with each row's number of trials.")
]
SolverName = Annotated[str, Option(metavar="NAME", help="auto, dense, state_space or vecchia.")]


def pinned_by(
    kernel: str | None,
    mean: str | None,
    noise: float | None,
    likelihood: str | None,
    transform: str | None,
    bounds: str | None,
    solver: str,
) -> dict[str, Any]:
    """As keywords of `og.fit`."""
    from ogive.likelihoods.noise import Noise

    pinned: dict[str, Any] = {"kernel": kernel, "solver": solver, "likelihood": likelihood, "transform": transform}
    pinned["bounds"] = pair_of(bounds)
    if mean is not None:
        pinned["mean"] = number_or_name(mean)
    if noise is not None:
        pinned["noise"] = Noise(sd=noise)
    return pinned
