"""
A map from samples with detection limits
========================================

This is kriging, with a fifth of the readings known only to lie below a limit (a Tobit model). The last panel is the
chance that a new well passes 10 µg/l. :doc:`/guides/wells` writes the same map as a GeoTIFF.
"""

import numpy as np
import pandas as pd

import ogive as og

rng = np.random.default_rng(0)
wells = pd.DataFrame({"easting": rng.uniform(0, 8000, 150), "northing": rng.uniform(0, 6000, 150)})
field = og.GP(og.Matern(nu=1.5, sd=1, length=1500))(wells).sample(rng=rng)
truth, limit = 5 * np.exp(field + rng.normal(0, 0.25, 150)), rng.choice([2, 5], 150)
arsenic = pd.Series(np.maximum(truth, limit), name="arsenic")

post = og.fit(wells, arsenic, censored=np.where(truth < limit, -1, 0))
post.predict(post.grid(80)).plot(above=10)
print(post.checks())
