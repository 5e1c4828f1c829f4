"""
Clusters of curves
==================

Each of 45 sensors has 12 readings at its own times. The number of clusters is chosen. See :doc:`/clustering`.
"""

import numpy as np
import pandas as pd

import ogive as og

rng = np.random.default_rng(0)
sensor, hour = np.repeat(np.arange(45), 12), rng.uniform(0, 6, 540)
shape = np.choose(sensor % 3, [np.sin(hour), np.cos(hour), 0.4 * hour - 1])
table = pd.DataFrame({"sensor": sensor, "hour": hour, "reading": shape + rng.normal(0, 0.2, 540)})

found = og.cluster(table, "reading", by="sensor")
found.plot()
print(found.to_frame().head().round(2))
