"""
A daily forecast with holidays and weather
==========================================

A shop sells more on warm days and at weekends, and less in the rain and on public holidays. The job is the
totals of the next three months. :doc:`/forecasting` has the details.
"""

import holidays
import numpy as np
import pandas as pd

import ogive as og

rng = np.random.default_rng(0)
table = pd.DataFrame({"day": pd.date_range("2023-11-01", "2025-07-31")})
table["warmth"] = 12 - 9 * np.cos(2 * np.pi * (table.day.dt.day_of_year - 20) / 365) + rng.normal(0, 3, len(table))
table["rain"] = rng.exponential(4, len(table)) * (rng.random(len(table)) < 0.35)
is_holiday = table.day.dt.date.isin(holidays.US(years=range(2023, 2026)))
effects = 0.02 * table.warmth - 0.03 * table.rain + 0.3 * (table.day.dt.day_of_week > 4) - 0.5 * is_holiday
table["sales"] = (200 * np.exp(effects + rng.normal(0, 0.06, len(table)))).round()
past, later = table[table.day < "2025-05"], table[table.day >= "2025-05"]

# %%
# ``future`` has the days to forecast, with the columns that are known in advance (covariates). The weather is known
# for ten days only. Leave the rest blank: it is then forecast too, and the intervals allow for that.

known = ["day", "warmth", "rain"]
future = later[known].copy()
future.loc[future.day > "2025-05-10", ["warmth", "rain"]] = np.nan

ahead = og.forecast(past[known], past.sales, future=future, holidays="US")
ahead.plot()
print(ahead.effects().round(2).to_string())

# %%
# The days err together, so a month's interval is not the sum of theirs. ``totals`` allows for that.

months = ahead.totals("1mo").to_frame()
months["sold"] = later.groupby(later.day.dt.month).sales.sum().to_numpy()
print(months.round().to_string())
