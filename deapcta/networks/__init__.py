"""Controllers: the Elman network and the graph network."""
