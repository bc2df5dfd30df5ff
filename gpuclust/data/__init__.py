"""The matrix, its names and its labels: looking at them, and preparing them for an analysis."""
