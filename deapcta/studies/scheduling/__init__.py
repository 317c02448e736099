"""How the runs of a study are advanced: in slices, on workers or on a GPU."""
