"""One model for each group of rows, on the local cores or on a cluster."""

from ogive.groups.collection import Forecasts, Groups
from ogive.groups.fit import fit_groups, forecast_groups

__all__ = ["Forecasts", "Groups", "fit_groups", "forecast_groups"]
