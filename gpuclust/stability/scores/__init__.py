"""Smolkin and Ghosh's scores: gene subsets -> the batched engine -> recovery -> intervals."""
