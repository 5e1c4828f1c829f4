"""What can be asked of a fitted model: components, derivatives, averages, draws and diagnostics."""
