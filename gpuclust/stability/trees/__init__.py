"""Clustering one matrix: distances, linkages and other clusterers, and cuts."""
