"""Studies: many runs of each method on one task."""
