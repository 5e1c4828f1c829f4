"""
A surrogate, from a design to Sobol indices
===========================================

A slow simulation is run on a space-filling design, and a fit to those runs (an emulator) stands in for it. Here
the simulation is the flow of water through a borehole, a usual test of sensitivity analysis.
"""

import numpy as np

import ogive as og

ranges = {
    "radius": (0.05, 0.15),
    "reach": (100, 50_000),
    "upper_aquifer": (63_070, 115_600),
    "upper_head": (990, 1110),
    "lower_aquifer": (63.1, 116),
    "lower_head": (700, 820),
    "length": (1120, 1680),
    "conductivity": (9855, 12_045),
}


def simulate(run):
    spread = np.log(run.reach / run.radius)
    pipe = 2 * run.length * run.upper_aquifer / (spread * run.radius**2 * run.conductivity)
    resistance = spread * (1 + pipe + run.upper_aquifer / run.lower_aquifer)
    return (2 * np.pi * run.upper_aquifer * (run.upper_head - run.lower_head) / resistance).rename("flow")


space = {name: og.Real(*ends) for name, ends in ranges.items()}
runs = og.design(space, 60, rng=0)
post = og.fit(runs, simulate(runs))

# %%
# Before trusting it, try it on runs that it has not seen.

fresh = og.design(space, 200, rng=1)
flow, expected = simulate(fresh), post.predict(fresh)
lower, upper = expected.interval()
print(f"RMSE {np.sqrt(np.mean((expected.mean - flow) ** 2)):.2f}, against an sd of {flow.std():.0f}")
print(f"{np.mean((lower < flow) & (flow < upper)):.0%} lie inside their 95% intervals")

# %%
# ``alone`` is an input's first-order index, and ``total`` adds its interactions. With the ranges given, the inputs
# vary evenly and independently. The intervals allow for the surrogate's own error.

shares = post.importance(ranges)
shares.plot()
print(shares)
