"""Reading matrices, labels and gene sets: one module for each family of formats."""
