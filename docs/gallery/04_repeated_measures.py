"""
Repeated measures with a group effect
=====================================

Thirty patients take a drug or a placebo, and have their blood pressure read up to six times. Readings of one
patient are not independent, so this calls for a mixed model, with random effects for the patients.
"""

import numpy as np
import pandas as pd

import ogive as og

rng = np.random.default_rng(3)
patient, week = np.repeat(np.arange(30), 6), np.tile([0, 2, 4, 8, 12, 16], 30)
visits = pd.DataFrame({"patient": patient, "arm": np.where(patient % 2, "drug", "placebo"), "week": week})
own = rng.normal(0, 8, 30)[patient] + rng.normal(0, 0.25, 30)[patient] * week
fall = np.where(visits.arm == "drug", 12, 3) * (1 - np.exp(-week / 5))
visits["pressure"] = 150 + own - fall + rng.normal(0, 2.5, 180)
visits = visits[rng.random(180) > 0.1]  # some are missed

# %%
# ``patient`` is taken for a group. If your column is not, say so with ``roles={"patient": "group"}``. Each patient
# gets an offset (a random intercept) and, if the data ask for it, a curve.

x = visits[["patient", "arm", "week"]]
post = og.fit(x, visits.pressure)
print(dict(post.roles))
print(list(post.components()))

# %%
# ``trend`` is what the patients share (the fixed effects), so with the level it is the population's mean. Any
# patient may stand in the rows that ask for it.

grid = post.grid(ranges={"week": None, "arm": None})
post.component("level+trend", grid).plot()

# %%
# The drug's effect is the change under it, less that under the placebo. The truth is −8.6.

ends = pd.DataFrame({"patient": 0, "arm": ["drug", "drug", "placebo", "placebo"], "week": [16, 0, 16, 0]})
means = post.component("trend", ends)
effect = [1, -1, -1, 1] @ og.Gaussian(means.mean, cov=means.cov)
print(f"{effect.mean:.1f}, 95% from {effect.interval()[0]:.1f} to {effect.interval()[1]:.1f}")

# %%
# A Bayes factor weighs whether the arms differ at all. It counts each patient as one unit.

print(og.evidence_for("groups", x, visits.pressure, column="arm").verdict)
