"""Forecasts on the data's own calendar, with a backtest."""
