"""Many series together: joint paths, and a portfolio's risk."""
