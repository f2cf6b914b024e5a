"""How a network is made: datasets, fitting and recipes."""
