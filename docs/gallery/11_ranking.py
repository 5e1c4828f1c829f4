"""
A ranking from pairwise choices
===============================

Tasters chose between two drinks at a time. As in a Bradley–Terry model, each drink gets a utility, here with an
interval and a chance of being the best. See :doc:`/preferences`.
"""

import numpy as np

import ogive as og

rng = np.random.default_rng(0)
drinks = np.array(["cocoa", "coffee", "cider", "juice", "milk", "tea"])
liking = np.array([0.5, 0.9, -0.3, 0.0, -1.0, 1.1])
first, second = np.array([rng.choice(6, 2, replace=False) for _ in range(120)]).T
first_wins = liking[first] - liking[second] + rng.normal(size=120) > 0

model = og.fit_preferences(drinks[np.where(first_wins, first, second)], drinks[np.where(first_wins, second, first)])
model.plot()
print(model.ranking()[["option", "utility", "lower", "upper", "prob_best"]].round(2))
