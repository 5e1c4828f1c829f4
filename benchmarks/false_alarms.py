"""How often `og.evidence_for` finds an effect that is not there, and how often one that is.

python -m benchmarks.false_alarms [--repeats 100] [--only trend season groups]

Beside it stands the usual test at p < 0.05: a slope's t-test, an F-test of two harmonics (Fisher's g-test where the
period is unknown), or Welch's t-test.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import signal, stats

import ogive as og
from benchmarks.harness import print_table

ROWS = 72
TIMES = np.arange(ROWS, dtype=float)
LINE = (TIMES - TIMES.mean()) / TIMES.std()


def white(rng):
    return rng.standard_normal(ROWS)


def red(rng):
    """An autoregression with coefficient 0.8 and unit variance."""
    return signal.lfilter([0.6], [1, -0.8], rng.standard_normal(ROWS + 50))[50:]


def walk(rng):
    return 0.3 * np.cumsum(white(rng))


def wiggles(rng):
    return og.GP(og.RBF(1, 3))(TIMES).sample(rng=rng) + 0.3 * white(rng)


def heavy(rng):
    return rng.standard_t(3, ROWS)


def wave(rng, period):
    return np.sqrt(2) * np.sin(2 * np.pi * TIMES / period + rng.uniform(0, 7))


def trend(y):
    return og.evidence_for("trend", TIMES, y), stats.linregress(TIMES, y).pvalue


def known_season(y):
    powers = np.abs(np.fft.rfft(signal.detrend(y))[1:-1]) ** 2
    own = powers[[ROWS // 12 - 1, ROWS // 6 - 1]].sum()
    ratio = (own / 4) / ((powers.sum() - own) / (2 * len(powers) - 4))
    return og.evidence_for("season", TIMES, y, period=12), stats.f.sf(ratio, 4, 2 * len(powers) - 4)


def any_season(y):
    powers = np.abs(np.fft.rfft(signal.detrend(y))[1:-1]) ** 2
    return og.evidence_for("season", TIMES, y), len(powers) * (1 - powers.max() / powers.sum()) ** (len(powers) - 1)


def groups(rng, gap=0.0, dose=None):
    """With a dose, the second group tends to get more of it, and the response follows the dose."""
    second = np.arange(ROWS) % 2
    x, y = pd.DataFrame({"group": np.where(second, "b", "a")}), white(rng) + gap * second
    if dose:
        x["dose"] = rng.standard_normal(ROWS) + second
        y += dose * np.tanh(x["dose"].to_numpy())
    return og.evidence_for("groups", x, y), stats.ttest_ind(y[::2], y[1::2], equal_var=False).pvalue


def subjects(rng, gap=0.0):
    """Twelve of them, each measured six times as it grows at a rate of its own."""
    subject, day = np.divmod(np.arange(ROWS), 6)
    second = subject % 2
    y = rng.standard_normal(12)[subject] + (rng.normal(1, 0.4, 12)[subject] + gap * second) * day + 0.2 * white(rng)
    x = pd.DataFrame({"group": np.where(second, "b", "a"), "number": subject, "day": day})
    return og.evidence_for("groups", x, y), stats.ttest_ind(y[second == 0], y[second == 1], equal_var=False).pvalue


NOISES = {
    "white noise": white,
    "AR(1), 0.8": red,
    "random walk": walk,
    "smooth wiggles": wiggles,
    "t(3) noise": heavy,
}


def cases():
    """(test, data, whether the effect is there, a function of the random generator)."""
    for name, test in {"trend": trend, "season of 12": known_season, "season, any period": any_season}.items():
        for kind, noise in NOISES.items():
            yield name, kind, False, lambda rng, test=test, noise=noise: test(noise(rng))
    yield "trend", "line (sd 0.7) + white noise", True, lambda rng: trend(0.7 * LINE + white(rng))
    yield "trend", "line (sd 2) + AR(1)", True, lambda rng: trend(2 * LINE + red(rng))
    yield "season of 12", "wave (sd 0.7) + white noise", True, lambda r: known_season(0.7 * wave(r, 12) + white(r))
    yield "season, any period", "wave (sd 1) + white noise", True, lambda r: any_season(wave(r, 7.3) + white(r))
    yield "groups", "equal groups", False, groups
    yield "groups", "equal, but for a dose", False, lambda rng: groups(rng, dose=2.0)
    yield "groups", "equal, of repeated subjects", False, subjects
    yield "groups", "subjects grow twice as fast", True, lambda rng: subjects(rng, gap=1.0)
    yield "groups", "1 sd apart", True, lambda rng: groups(rng, gap=1.0)
    yield "groups", "1.5 sd apart, with a dose", True, lambda rng: groups(rng, gap=1.5, dose=2.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", choices=["trend", "season", "groups"], default=["trend", "season", "groups"]
    )
    asked, rows = parser.parse_args(), []
    for name, kind, present, run in sorted(cases(), key=lambda case: case[0]):
        if name.startswith(tuple(asked.only)):
            found = [run(np.random.default_rng([asked.seed, repeat])) for repeat in range(asked.repeats)]
            factors, p_values = np.array([(finding.bayes_factor, p) for finding, p in found]).T
            shares = (
                f"{np.mean(hit):.0%}" for hit in (factors > 3, factors > 10, factors < 1 / 3, p_values < 0.05)
            )
            rows.append([name, kind, "yes" if present else "no", *shares])
    print_table(["test", "data", "effect", "factor > 3", "> 10", "< 1/3", "usual test, p < 0.05"], rows)


if __name__ == "__main__":
    main()
