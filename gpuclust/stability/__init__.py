"""Which clusters of samples are real? `analysis.cluster_stability` names the steps."""
