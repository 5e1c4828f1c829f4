"""Clustering of curves: a mixture of Gaussian processes over whole series."""

from ogive.clustering.clusters import Clusters
from ogive.clustering.fit import cluster

__all__ = ["Clusters", "cluster"]
