"""Writing results and reading them back: folders, exports and AnnData."""
