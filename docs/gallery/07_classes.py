"""
Classification
==============

A target of labels is classified. The probabilities allow for the doubt about the boundary.
"""

import numpy as np
import pandas as pd

import ogive as og

rng = np.random.default_rng(0)
x = pd.DataFrame(rng.normal(size=(150, 2)), columns=["heat", "pressure"])
outcome = np.where(x.heat**2 + x.pressure + rng.normal(0, 0.4, 150) > 1, "cracked", "sound")

post = og.fit(x, outcome)
post.plot()
print(post.predict({"heat": [0, 2], "pressure": [0, 0]}).to_frame().round(2))
