"""Which genes respond together? `analysis.find_biclusters` names the steps."""
