"""How near `result.gain` comes to what is really left after a dozen trials, on functions whose minimum is known.

The trials are three rounds of four suggestions, or random as a user's own might be. Half of the searches have
noise. Ratios are taken after adding a small floor to both gains, so that two negligible ones count as equal.
"""

from itertools import product

import numpy as np

import ogive as og
from benchmarks.harness import print_table


def ackley(x):
    z = 8 * x - 3
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2))) - np.exp(np.mean(np.cos(2 * np.pi * z)))


def beale(x):
    a, b = 4 * x[0], 3 * x[1] - 1.5
    return sum((c - a + a * b**k) ** 2 for k, c in enumerate((1.5, 2.25, 2.625), 1))


def reaction(x):
    time, heat, dose = x
    return (
        -100
        * (1 - np.exp(-5 * time * np.exp(heat - 1)))
        * np.exp(-4 * (heat - 1) ** 2 * dose - 2 * (dose - 0.4) ** 2)
    )


FUNCTIONS = [  # on the unit cube: the function, its width and its minimum
    (ackley, 3, 0),
    (lambda x: np.polyval([1, 0, -16, 5, 0], 8 * x - 4).sum() / 2, 3, -117.5),
    (reaction, 3, -99.33),
    (beale, 2, 0),
    (lambda x: np.abs(x - [0.1, 0.35, 0.8, 0.6]).sum() ** 1.5, 4, 0),
    (lambda x: 50 + 40 * np.square(x - [0.8, 0.25]).sum() ** 2, 2, 50),
]


def verdicts(function, width: int, least: float, noise: float, seed: int, suggested: bool) -> list[bool]:
    low, middle = np.quantile([function(x) for x in np.random.default_rng(0).random((500, width))], [0.05, 0.5])
    rng, names, spread = np.random.default_rng(seed), "abcd"[:width], middle - low
    search = og.Optimizer(dict.fromkeys(names, og.Real(0, 1)), rng=seed)
    own = rng.random((3, 4, width)) if not suggested else None
    for batch in range(3):
        for x in [np.array([*one.values()]) for one in search.ask(4)] if own is None else own[batch]:
            search.tell(dict(zip(names, x, strict=True)), function(x) + noise * spread * rng.normal())
    result = search.result(noisy_if_unknown=bool(noise) or not suggested)
    left = function(np.array([*result.best_params.values()])) - least
    ratio = (result.gain.median + 0.005 * spread) / (left + 0.005 * spread)
    return [ratio > 4, ratio < 1 / 4, left <= result.gain.upper + 0.002 * spread]


def main() -> None:
    rows = []
    for name, suggested in ("suggested", True), ("random", False):
        cases = product(FUNCTIONS, (0, 0.05), range(10, 16))
        found = [verdicts(*function, noise, seed, suggested) for function, noise, seed in cases]
        rows.append([name, len(found), *(f"{share:.0%}" for share in np.mean(found, axis=0))])
    print_table(["trials", "searches", "over 4 times too high", "under a quarter", "below the upper end"], rows)


if __name__ == "__main__":
    main()
