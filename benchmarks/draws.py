"""One posterior draw, as a function, on a grid of a million points."""

import numpy as np

import ogive as og
from benchmarks.harness import options, peak_memory, print_table, timed
from benchmarks.many_rows import sites

CASES = {"dense": (1_000, 2), "state_space": (100_000, 1), "vecchia": (100_000, 2)}


def draw_on_grid(solver: str) -> tuple[float, float, float]:
    """Seconds to make the draw and to evaluate it, and its spread around the mean in predicted sds."""
    count, width = CASES[solver]
    split, side = sites(count, 1), np.linspace(0, 1, round(1e6 ** (1 / width)))
    grid = np.stack(np.meshgrid(*[side] * width), axis=-1).reshape(-1, width)
    post = og.GP(og.Matern(1.5, sd=1, length=0.05), 0.1, solver=solver).fit(split.x[:, :width], split.y)
    expected = post.predict(grid[::997], noise=False)
    f, make = timed(lambda: post.sample_functions(1, rng=0))
    values, evaluate = timed(lambda: f(grid)[0])
    return make, evaluate, float(np.std((values[::997] - expected.mean) / expected.sd))


def main() -> None:
    rows = []
    for solver in options(__doc__, CASES).parse_args().only:
        measured, gigabytes = peak_memory(draw_on_grid, solver)
        rows.append([solver, *CASES[solver], *measured, gigabytes])
    print_table(["solver", "rows", "columns", "make (s)", "evaluate (s)", "spread / sd", "peak GB"], rows)


if __name__ == "__main__":
    main()
