"""
Two objectives, and their Pareto front
======================================

Five rounds of four runs seek a high yield at a low cost. No one run is best, so the result is the front of those
that no other beats at both. :doc:`/guides/workbook` runs such a campaign from a spreadsheet.
"""

import numpy as np

import ogive as og

rng = np.random.default_rng(0)


def react(heat, catalyst):
    converted = 95 * (1 - np.exp(-catalyst * np.exp((heat - 70) / 25))) - max(heat - 85, 0)
    return {"yield": converted + rng.normal(0, 1), "cost": 4 * catalyst + heat / 15}


space = {"heat": og.Real(30, 110, step=5), "catalyst": og.Real(0.1, 5, log=True)}
search = og.Optimizer(space, objectives={"yield": "max", "cost": "min"}, noisy=True, rng=0)
for _ in range(5):
    for params in search.ask(4):
        search.tell(params, react(**params))

result = search.result()
result.plot()
print(result.front.round(2).to_string())
