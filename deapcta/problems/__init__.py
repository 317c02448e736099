"""Problems join a way to evaluate with a kind of individual, and make toolboxes."""
