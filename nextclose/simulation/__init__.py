"""Joint paths of many series, and what is read from them: touch chances and the risk of a portfolio."""
