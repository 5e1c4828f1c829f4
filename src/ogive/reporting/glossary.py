"""The technical words that a report may use, each explained once."""

import re

# A title, the pattern that finds it on a page, and its meaning.
_WORDS = (
    ("95% interval", "95%", "A range that should hold the true value 19 times in 20."),
    ("Coverage", "coverage", "The share of held-out rows that fell inside their interval. It should be near 95%."),
    ("Gaussian process", "gaussian process", "A model that weighs every plausible curve through the data."),
    ("Function", "function", "The pattern beneath the observations, without their noise."),
    ("Held out", "held[ -]out", "Hidden from the model while it predicts that row, so that the test is fair."),
    (
        "Share of the variation",
        "fitted variation",
        "How much of the predictions' spread an input accounts for. Interactions can take the sum past 100%.",
    ),
    ("Interaction", "interaction|fitted variation", "Where one input's effect depends on the value of another."),
    ("RMSE", "rmse", "The root of the mean squared error: a typical miss, in the target's units."),
    ("Log loss", "log loss", "A penalty for giving a low probability to what happened. Lower is better."),
    ("Skill", "skill", "The share by which the model's error is below that of one plain guess for all rows."),
    ("Median", "median", "The value that is as likely to be too high as too low."),
    ("sd", r"sd\b|standard deviation", "Standard deviation: how far values usually stray from their mean."),
    ("Noise", "noise", "The scatter of single observations that no input explains."),
    ("Log scale", "log scale", "The model works on logarithms, so that effects multiply instead of adding."),
    ("Power scale", r"power\(|power scale", "The model works on a power of the target, such as its square root."),
    ("Odds", "odds", "A probability divided by its complement: 80% is odds of 4."),
    ("Component", "component", "One of the parts whose sum, or on a log scale whose product, is the function."),
    ("Kernel", "kernel", "The rule that says how alike the function is at two inputs."),
    (
        "Matérn, RBF",
        "mat[eé]rn|rbf",
        "Kernels by which nearby inputs are alike. RBF is the smoothest.",
    ),
    ("Length", "length", "How far apart inputs can be and still have similar values. Long means little effect."),
    (
        "Unskewed, ranked",
        "unskewed|ranked",
        "An input on a scale of its own. Its length is then on that scale too.",
    ),
    ("Student-t", "student", "Noise with heavy tails, under which a stray row hardly moves the fit."),
    (
        "Log evidence",
        "evidence",
        "How probable the data is under the model. Higher is better, on the same rows.",
    ),
    ("CRPS", "crps", "An error in the target's units that also judges the width of the intervals."),
    ("Backtest", "backtest", "Forecasts made from earlier times, and compared with what then happened."),
    ("Naive forecast", "naive", "One that repeats the last value, or the last season."),
    ("Correlation", "correlation", "How closely two things move together, from −1 to 1."),
    (
        "Variogram",
        "variogram",
        "Half the mean squared difference between two sites, by their distance. It starts at the nugget, and "
        "comes near the sill at the range.",
    ),
    ("Solver", "solver", "The method of computing. An exact one gives the same answers as any other."),
    ("Jitter", "jitter", "A trace of noise that is added to keep the arithmetic stable."),
)


def words_in(html: str) -> list[tuple[str, str]]:
    """Those that the page's text has. An image counts by its description."""
    text = re.sub(r'<style>.*?</style>|"data:[^"]*"', "", html, flags=re.DOTALL)
    return [(title, meaning) for title, pattern, meaning in _WORDS if re.search(rf"\b(?:{pattern})", text, re.I)]
