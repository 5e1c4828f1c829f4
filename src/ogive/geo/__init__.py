"""Coordinate systems, files of points and polygons, and rasters: all that the `geo` extra's libraries do."""
