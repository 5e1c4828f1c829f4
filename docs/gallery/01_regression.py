"""
A curve with uneven noise
=========================

The scatter grows along x: it is heteroscedastic. Nothing is given to ``og.fit``, which finds that by itself.
"""

import numpy as np

import ogive as og

rng = np.random.default_rng(0)
x = rng.uniform(0, 10, 200)
y = np.sin(x) + rng.normal(0, 0.03 + 0.06 * x)

post = og.fit(x, y)
post.plot(x=[12], draws=3)
print(post.summary())
