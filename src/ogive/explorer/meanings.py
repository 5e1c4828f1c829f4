"""One line on what each kernel and each parameter does."""

from ogive.kernels.parameters import Parameter

KERNEL_NAMES = {
    "rbf": "RBF",
    "matern(nu=2.5)": "Matérn 5/2",
    "matern(nu=1.5)": "Matérn 3/2",
    "matern(nu=0.5)": "Matérn 1/2",
    "rational_quadratic": "Rational quadratic",
    "periodic": "Periodic",
    "seasonal": "Seasonal",
    "cosine": "Cosine",
    "oscillator": "Oscillator",
    "wiener": "Random walk",
    "linear": "Linear",
    "constant": "Constant",
    "changepoint": "Changepoint",
    "categorical": "Categorical",
}

_MEANINGS = {
    "sd": "How far the function strays from its mean.",
    "length": "How far apart inputs can be and still have similar values.",
    "period": "The distance after which the pattern repeats.",
    "alpha": "Low mixes many length scales; high leaves one.",
    "angle": "How far the axes of the lengths are turned.",
    "decay": "Low lets the season be jagged; high makes it a sine.",
    "quality": "About how many cycles a swing lasts.",
    "offset_sd": "How far from zero the line can be at its center.",
    "center": "The input at which the line is known best.",
    "correlation": "How alike two different categories are.",
    "at": "Where the change happens.",
    "width": "How long the change takes.",
    "weight": "How much this input matters, around 1.",
    "smooth": "The size of a nearly plane layer, beside that of the steps.",
    "joint": "The size of broad interactions, beside that of the steps.",
    "local": "The size of fine interactions, beside that of the steps.",
    "gaps": "How far apart neighbouring grades lie.",
    "scale": "How far a usual observation falls from the function.",
    "dispersion": "How counts scatter beyond a Poisson's.",
    "periodic.length": "Short lets each cycle hold fine detail; long makes it a sine.",
    "linear.sd": "How steep the line can be.",
    "wiener.sd": "How fast the walk spreads.",
    "constant.sd": "How far the overall level can be from the mean.",
    "noise.sd": "How far an observation falls from the function.",
}


def meaning(parameter: Parameter) -> str:
    return _MEANINGS.get(f"{parameter.owner}.{parameter.name}") or _MEANINGS.get(parameter.name, "")
