"""Methods: what NSGA-II rewards beside performance."""
