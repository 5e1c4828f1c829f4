"""Exact conditioning along one column in linear time, by a Kalman filter and smoother."""
