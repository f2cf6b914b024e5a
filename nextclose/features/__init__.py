"""A network's inputs, as kernels over a panel."""
