"""
One output fills another's gap
==============================

The salt sensor was out for five hours. A multi-output model (coregionalisation) learns that salt falls as the flow
rises, and uses that in the gap. See :doc:`/related`.
"""

import numpy as np
import pandas as pd

import ogive as og

rng = np.random.default_rng(0)
table = pd.DataFrame({"hour": np.linspace(0, 16, 80)})
tide = og.GP(og.Matern(sd=1, length=1.5))(table.hour).sample(rng=1)
table["flow"] = 5000 + 900 * tide + rng.normal(0, 80, 80)
table["salt"] = np.where(table.hour.between(6, 11), np.nan, 30 - 6 * tide + rng.normal(0, 0.6, 80))

model = og.fit(table[["hour"]], table[["flow", "salt"]])
model.plot()
print(model.correlations().round(2))
