"""Which clusters to report, and whether they are real: the choice of k and the verdict."""
