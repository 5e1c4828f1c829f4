"""
Trend, season and anomalies
===========================

A series is taken apart into components, and its surprising rows are listed. See :doc:`/questions`.
"""

import numpy as np
import pandas as pd

import ogive as og

month = pd.Series(pd.date_range("2015", periods=120, freq="MS"), name="month")
years = np.arange(120) / 12
load = 50 + 8 * np.sqrt(years) + 4 * np.sin(2 * np.pi * years) + np.random.default_rng(0).normal(0, 0.6, 120)
load[70] -= 6

post = og.fit(month, pd.Series(load, name="load"))
post.components().plot()
print(post.anomalies().to_string())
